//! Connection strings and password files. Nothing connects.
#![no_main]

use pghaul::internals::{find_password, read_connection_string};
use pghaul_fuzz::{file, sow};

const SEEDS: [&str; 4] = [
    "postgresql://u%40x:p%2F@[::1]:5432,h:1,%2Ftmp/d?sslmode=verify-full&connect_timeout=3",
    "host=a,b port=1,2 user = 'u \\' v' password=p\\ q keepalives_idle=5 tcp_user_timeout=100",
    "hostaddr=127.0.0.1 require_auth=!md5 target_session_attrs=standby options='-c a=b' sslmode=require",
    "# note\r\nh:*:d:other:x\r\n*:5432:d:u:p\\:q\\\\\n",
];

libfuzzer_sys::fuzz_target!(init: sow(SEEDS), |data: &[u8]| {
    if let Some(password) = find_password(&file("pgpass", data), ["h", "5432", "d", "u"]) {
        assert!(!password.contains(&b'\n'), "a password reaches into the next line");
    }
    let Ok(text) = str::from_utf8(data) else { return };
    let _ = read_connection_string(text);
    for (before, after) in [("postgresql://u:", "@"), ("password=", " ")] {
        let shown = |secret| format!("{:?}", read_connection_string(&[before, secret, after, text].concat()));
        assert_eq!(shown("one"), shown("two"), "what is shown depends on the password");
    }
});
