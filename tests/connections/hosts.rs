//! Choosing among several hosts.

use crate::like_psql::Both;
use crate::support::{Cluster, Db};

#[test]
fn the_first_host_that_answers_is_taken() {
    let both = Both::new(Db::new());
    let silent = both.0.proxy();
    silent.black_hole();
    both.connect("-d postgresql://127.0.0.1:1,127.0.0.1:$PORT/$DB", "port=$PORT");
    both.connect("-h $SOCKET/absent,$SOCKET,127.0.0.1", "port=socket");
    both.fail("-h 127.0.0.1,$SOCKET/absent -p 1", 2, "also tried socket");
    both.pghaul(&format!("PGCONNECT_TIMEOUT=1 -h 127.0.0.1,127.0.0.1 -p {},$PORT", silent.port()))
        .run()
        .succeeds();
}

#[test]
fn target_session_attrs_tells_a_primary_from_a_standby() {
    let primary = Cluster::start(&[]);
    let both = Both::new(primary.database());
    let standby = primary.standby();
    let hosts =
        |ports: String, wanted| format!("-h 127.0.0.1,127.0.0.1 -p {ports} PGTARGETSESSIONATTRS={wanted}");
    let (standby_first, standby_last) =
        (format!("{},$PORT", standby.port), format!("$PORT,{}", standby.port));

    both.connect(&hosts(standby_first.clone(), "read-write"), "port=$PORT");
    both.fail(&hosts("$PORT,1".into(), "read-only"), 2, "not read-only");
    // psql knows the other kinds only from version 14.
    for settings in [hosts(standby_first.clone(), "primary"), hosts("1,$PORT".into(), "prefer-standby")] {
        both.pghaul(&settings).run().succeeds();
    }
    let to_standby = [
        (&standby_first, "any"),
        (&standby_last, "read-only"),
        (&standby_last, "standby"),
        (&standby_last, "prefer-standby"),
    ];
    for (ports, wanted) in to_standby {
        let outcome = both.pghaul(&hosts(ports.clone(), wanted)).run();
        assert_ne!(outcome.says(&format!("connected to 127.0.0.1 port {}", standby.port)).code, 0);
    }
}
