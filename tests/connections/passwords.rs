//! Where a password comes from, and that it goes nowhere but to the server.

use std::sync::atomic::{AtomicUsize, Ordering};

use pghaul::ConnectOptions;
use pghaul::internals::Reporter;
use pghaul::internals::Server;

use crate::like_psql::Both;
use crate::support::{Cluster, Db, Run, wait_for};

/// It needs escaping in a URL, a connection string and the password file.
const PASSWORD: &str = r"hunter2 :/@\é";

#[test]
fn passwords_come_from_where_psql_finds_them() {
    let cluster = Cluster::start(&["password_encryption=scram-sha-256"]);
    cluster.host_rules("host all plain 127.0.0.1/32 password\nhost all all 127.0.0.1/32 md5");
    cluster.restart(&[]);
    let both = Both::new(cluster.database());
    cluster.superuser().exec(&format!(
        "alter role {} password '{PASSWORD}'; create role plain login password 'hunter2';
         set password_encryption = md5; create role hashed login password 'hunter2'",
        both.0.name
    ));

    both.fail("", 2, "asks for the password");
    both.fail("PGPASSWORD=hunter2", 2, "password authentication failed").never_says("hunter2");
    both.connect(&format!("'PGPASSWORD={PASSWORD}'"), "user=$DB");
    both.connect("PGPASSWORD=wrong -d postgresql://:hunter2%20%3A%2F%40%5C%C3%A9@/", "user=$DB");
    both.connect(r"-d 'password=hunter2\ :/@\\é'", "user=$DB");
    both.connect("PGPASSWORD=hunter2 -U plain", "user=plain");
    both.connect("PGPASSWORD=hunter2 -U hashed", "user=hashed");

    both.pghaul(&format!("'PGPASSWORD={PASSWORD}' PGREQUIREAUTH=scram-sha-256"))
        .run()
        .succeeds()
        .never_says("hunter2");
    both.take_visit("id");
    for settings in [
        "-U plain PGREQUIREAUTH=!password",
        "-U hashed PGREQUIREAUTH=none,password",
        "-h $SOCKET PGREQUIREAUTH=md5",
    ] {
        both.pghaul(&format!("PGPASSWORD=hunter2 {settings}")).run().exits(2).says("require_auth");
    }

    prompts_only_when_needed(&both);
    prompts_on_a_terminal(&both);

    let line = r"127.0.0.1:$PORT:*:$DB:hunter2 \:/@\\é";
    both.private_file(".pgpass", &format!("#*:*:*:*:no\n*:1:*:*:no\n\\*:*:*:*:no\n{line}\r\n*:*:*:*:no\n"));
    both.private_file("other", "localhost:*:$DB:plain:hunter2:ignored");
    both.connect("", "user=$DB");
    both.connect("PGPASSFILE=other -h localhost -U plain", "user=plain");
    both.fail("PGPASSFILE=other -U plain", 2, "asks for the password");
    both.fail("PGPASSWORD=wrong", 2, "password authentication failed");
    both.chmod(".pgpass", 0o644);
    both.fail("", 2, "ignoring the password file");
}

fn prompts_only_when_needed(both: &Both) {
    static PROMPTS: AtomicUsize = AtomicUsize::new(0);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let Db { name, server, .. } = &both.0;
    let socket = server.socket_dir().display().to_string();
    for (host, password, no_password, expected) in [
        ("127.0.0.1", false, false, (true, 1)),
        ("127.0.0.1", false, true, (false, 0)),
        (&socket, false, false, (true, 0)),
        (&socket, true, false, (true, 1)),
    ] {
        let options = ConnectOptions {
            dbname: Some(format!(
                "host={host} port={} user={name} dbname={name} passfile=absent password=''",
                server.port
            )),
            password,
            no_password,
            password_prompt: Some(|_| {
                PROMPTS.fetch_add(1, Ordering::Relaxed);
                Ok(PASSWORD.into())
            }),
            ..Default::default()
        };
        let connects = runtime.block_on(async {
            let Ok(server) = Server::connect(&options, &Reporter::silent()).await else { return false };
            tokio::try_join!(server.session(), server.session()).is_ok()
        });
        assert_eq!((connects, PROMPTS.swap(0, Ordering::Relaxed)), expected, "{host} {options:?}");
    }
}

/// `script` gives the binary a terminal.
fn prompts_on_a_terminal(both: &Both) {
    let Db { name, server, folder, .. } = &both.0;
    let program = env!("CARGO_BIN_EXE_pghaul");
    let command = format!("exec '{program}' load one.csv -t visits -p {} -U plain -d {name}", server.port);
    for (keys, code) in [("hunter2\n", 0), ("\x03", 130)] {
        folder.file("screen", "");
        let mut running = Run::new("script", folder.path()).args(["-qefc", &command, "screen"]).spawn();
        wait_for("the prompt", || folder.read("screen").contains("Password for user plain: "));
        running.write(keys);
        running.wait().exits(code);
    }
    assert!(both.take_visit("visitor").starts_with("user=plain"));
}

#[test]
fn no_mistake_shows_the_password() {
    let both = Both::new(Db::new());
    both.private_file("bad.conf", "[a]\npassword hunter2\n[b]\nhunter2=1\n");
    for settings in [
        "-d postgresql://u:hunter2@127.0.0.1:1/db",
        "-d postgresql://u:hunter2@127.0.0.1:$PORT/db",
        "-d postgresql://u:hunter2/x@127.0.0.1/db",
        "-d postgresql://u:1/hunter2@127.0.0.1/db",
        "-d postgresql://u:x@hunter2@127.0.0.1/db",
        "-d postgresql://u:hunter2/x?y@127.0.0.1/db",
        "-d postgresql://u:hunter2%@127.0.0.1/db",
        "-d postgresql://u:hunter2%00@127.0.0.1/db",
        "-d postgresql://u:hunter2@[::1/db",
        "-d postgresql://u:hunter2",
        "-d postgresql://127.0.0.1?password=hunter2@127.0.0.1",
        "-d postgresql:///db?password=x&hunter2",
        "-d postgresql:///db?password=x&hunter2=y",
        "-d postgresql:///db&password=hunter2",
        "-d postgres:/u:hunter2@127.0.0.1/db",
        "-d postgresql+psycopg://u:hunter2@127.0.0.1/db",
        "-d jdbc:postgresql://127.0.0.1/db?password=hunter2",
        "-d 'password=x hunter2'",
        "-d 'password=x hunter2=y'",
        "-d \"password='hunter2\"",
        "-d 'user= password=hunter2'",
        "-d 'sslmode= password=hunter2'",
        "-d 'options= password=hunter2'",
        "-d 'host=127.0.0.1;Password=hunter2'",
        "-h postgresql://u:hunter2@127.0.0.1/db",
        "-U u:hunter2@127.0.0.1",
        "PGDATABASE=postgresql://u:hunter2@127.0.0.1/db",
        "PGSERVICEFILE=bad.conf PGSERVICE=a",
        "PGSERVICEFILE=bad.conf PGSERVICE=b",
        "--password=hunter2",
    ] {
        let outcome = both.pghaul(settings).run();
        let shown = format!("{}{}", outcome.stdout, outcome.stderr).contains("hunter2");
        assert!(matches!(outcome.code, 1 | 2) && !shown, "{settings}\n{outcome}");
    }
    let options = ConnectOptions { dbname: Some("password=hunter2".into()), ..Default::default() };
    assert!(!format!("{options:?}").contains("hunter2"));
}
