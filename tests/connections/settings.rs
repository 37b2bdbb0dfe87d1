//! Each source of settings, and which of them wins.

use crate::like_psql::Both;
use crate::support::Db;

const OWNER: &str = "user=$DB port=$PORT";
/// Variables that lead nowhere, for a stronger source to override.
const ASTRAY: &str = "PGPORT=1 PGUSER=nobody PGDATABASE=nothing";

#[test]
fn flags_and_strings_override_variables() {
    let both = Both::new(Db::new());
    both.connect("", OWNER);
    for settings in [
        "-h 127.0.0.1 -p $PORT -U $DB -d $DB",
        "--host=localhost --port=$PORT --username=$DB --dbname=$DB",
        "-d 'port=1 port = $PORT  user=$DB dbname=$DB'",
        r#"-d "port='$PORT'user='$DB' dbname=\\$DB""#,
        "-p 1 -U nobody -d 'port=$PORT user=$DB dbname=$DB'",
        "-d postgres://$DB@127.0.0.1:$PORT/$DB",
        "-d 'postgresql://?port=$PORT&user=$DB&dbname=$DB'",
        "-p $PORT -U $DB -d postgresql:///$DB",
        "-d \"port=$PORT user=$DB dbname=''\"",
        "-U $DB -d 'host=unused.invalid hostaddr=127.0.0.1 port=$PORT dbname=$DB'",
    ] {
        both.connect(&format!("{ASTRAY} {settings}"), OWNER);
    }
    both.connect("!PGDATABASE", OWNER);
}

#[test]
fn sockets_are_named_by_their_folder() {
    let both = Both::new(Db::new());
    let escaped = both.0.server.socket_dir().to_str().unwrap().replace('/', "%2F");
    for settings in
        ["-h $SOCKET", "PGHOST=$SOCKET PGSSLMODE=verify-full", &format!("-d postgresql://{escaped}/$DB")]
    {
        both.connect(settings, "port=socket");
    }
}

#[test]
fn settings_reach_the_session() {
    let both = Both::new(Db::new());
    both.connect("PGTZ=Asia/Tokyo 'PGDATESTYLE=ISO, DMY'", "zone=Asia/Tokyo dates=ISO, DMY");
    both.connect("'PGOPTIONS=-c work_mem=7MB -c timezone=Asia/Seoul' PGTZ=Asia/Tokyo", "zone=Asia/Tokyo");
    both.connect("-d postgresql://?options=-c%20work_mem%3D9MB", "memory=9MB");
    for (settings, name) in
        [("", "pghaul"), ("PGAPPNAME=nightly", "nightly"), ("-d postgres://?application_name=a+b", "a+b")]
    {
        both.pghaul(settings).run().succeeds();
        assert_eq!(both.take_visit("program"), name);
    }
}

#[test]
fn a_service_stands_between_flags_and_variables() {
    let both = Both::new(Db::new());
    let service = "# shop\r\n[other]\r\nport=1\r\n\r\n[shop]\r\nport=$PORT\r\nport=1\r\nuser=$DB\r\ndbname=$DB\r\noptions=-c work_mem=5MB\r\n";
    both.private_file(".pg_service.conf", service);
    both.private_file("named.conf", &service.replace("5MB", "6MB"));
    both.private_file("etc/pg_service.conf", &service.replace("shop", "site").replace("5MB", "7MB"));
    both.connect(&format!("{ASTRAY} PGSERVICE=shop"), "memory=5MB");
    both.connect(&format!("{ASTRAY} PGSERVICE=other -d service=shop"), "memory=5MB");
    both.connect(&format!("{ASTRAY} PGSERVICEFILE=named.conf -d postgresql://?service=shop"), "memory=6MB");
    both.connect(&format!("{ASTRAY} PGSYSCONFDIR=etc PGSERVICE=site"), "memory=7MB");
    both.connect("PGSERVICE=other -p $PORT", OWNER);
    both.fail("PGSERVICE=other", 2, "port 1");
    both.fail("PGSYSCONFDIR=etc PGSERVICE=absent", 1, "no service file defines the service \"absent\"");
    both.fail("PGSERVICEFILE=absent.conf PGSERVICE=shop", 1, "cannot read the service file absent.conf");
}

#[test]
fn bad_settings_are_refused_and_failures_name_the_server() {
    let both = Both::new(Db::new());
    for (settings, code, message) in [
        ("-p 70000", 1, "from 1 to 65535"),
        ("-h 127.0.0.1,127.0.0.1,127.0.0.1 -p 1,1", 1, "one for each host"),
        ("PGSSLMODE=always", 1, "sslmode must be one of"),
        ("-d sslmod=require", 1, "did you mean sslmode?"),
        ("PGCONNECT_TIMEOUT=soon", 1, "whole number"),
        ("PGGSSENCMODE=require", 1, "gssencmode is not supported"),
        ("-p 1", 2, "cannot connect to 127.0.0.1 port 1: Connection refused"),
        ("-d absent", 2, "database \"absent\" does not exist"),
        ("PGSSLMODE=require", 2, "does not offer TLS"),
    ] {
        both.fail(settings, code, message);
    }
}
