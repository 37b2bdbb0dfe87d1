//! Encryption, certificates and channel binding, against a server with real certificates.

use std::fs;

use crate::like_psql::Both;
use crate::support::{Cluster, Run, wait_for};

/// `good`, `old`, `own` and `lapsed` are servers. `old` and `client` have no extensions, as in
/// PostgreSQL's manual, which before OpenSSL 3.2 makes them version 1.
const CERTIFICATES: &str = r#"
    set -e
    key='-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes'
    root() { openssl req -x509 $key -subj "/CN=$2" -keyout $1.key -out $1.crt; }
    issue() {
        name=$1 subject=$2 issuer=$3; shift 3
        openssl req $key -subj "/CN=$subject" -keyout $name.key |
            openssl x509 -req -CA $issuer.crt -CAkey $issuer.key -CAcreateserial -out $name.crt "$@"
    }
    echo 'subjectAltName=DNS:db.test,DNS:*.pool.test,IP:127.0.0.1' >names
    echo 'basicConstraints=critical,CA:TRUE' >authority
    (key='-newkey rsa:2048 -nodes'; root root Root; issue old old.test root)
    root impostor Root; root own own.test
    issue middle Middle root -extfile authority
    issue good common.test middle -extfile names
    issue listed common.test root -extfile names
    issue lapsed old.test root -days 0
    issue client certified root
    cat middle.crt >>good.crt
    openssl pkey -in client.key -outform der -out client.der
    openssl pkey -in client.key -aes128 -passout pass:secret -out client.locked
    chmod 600 client.*
    printf '[ca]\ndefault_ca=x\n[x]\ndatabase=index\ncrlnumber=number\ndefault_md=sha256\ndefault_crl_days=1\n' >ca.cnf
    touch index; echo 01 >number
    ca='openssl ca -config ca.cnf -cert root.crt -keyfile root.key'
    $ca -gencrl -out empty.crl; $ca -revoke listed.crt; $ca -gencrl -out revoked.crl
"#;

const RULES: &str = "
    hostssl   all certified 127.0.0.1/32 cert
    hostssl   all bound     127.0.0.1/32 scram-sha-256
    hostssl   all encrypted 127.0.0.1/32 trust
    hostnossl all clear     127.0.0.1/32 trust
    host      all certified,bound,encrypted,clear 127.0.0.1/32 reject
    host      all all       127.0.0.1/32 trust";

const UNKNOWN: &str = "not signed by an authority";
const MISNAMED: &str = "is not for the host";

fn full(host: &str, root: &str) -> String {
    format!("-d 'host={host} hostaddr=127.0.0.1 sslmode=verify-full sslrootcert={root}.crt'")
}

#[test]
fn tls_works_as_in_psql() {
    let cluster = Cluster::start(&["password_encryption=scram-sha-256"]);
    let both = Both::new(cluster.database());
    let folder = &both.0.folder;
    Run::new("sh", folder.path()).args(["-c", CERTIFICATES]).run().succeeds();
    cluster.data_file("root.crt", folder.read("root.crt"));
    cluster.host_rules(RULES);
    let superuser = cluster.superuser();
    superuser.exec(
        "create user certified; create user bound password 'x'; create user encrypted; create user clear",
    );
    superuser.exec("alter system set ssl = on");
    superuser.exec("alter system set ssl_ca_file = 'root.crt'");
    let serve = |name: &str| {
        for kind in ["crt", "key"] {
            cluster.data_file(&format!("server.{kind}"), folder.read(&format!("{name}.{kind}")));
        }
        let loaded = || cluster.superuser().value("select pg_conf_load_time()");
        let before = loaded();
        superuser.exec("select pg_reload_conf()");
        wait_for("the reload", || loaded() != before);
    };

    serve("good");
    modes(&both);
    names(&both);
    clients(&both);

    serve("old");
    both.connect("PGSSLMODE=require PGSSLMAXPROTOCOLVERSION=TLSv1.2", "tls=TLSv1.2");
    both.connect(&full("old.test", "root"), "tls=TLSv1.3");
    both.fail(&full("other.test", "root"), 2, MISNAMED);
    both.fail(&full("old.test", "impostor"), 2, UNKNOWN);

    serve("own");
    both.connect(&full("own.test", "own"), "tls=TLSv1.3");
    both.fail(&full("other.test", "own"), 2, MISNAMED);
    both.fail(&full("own.test", "root"), 2, "certificate");

    serve("listed");
    both.connect(&format!("PGSSLCRL=empty.crl {}", full("db.test", "root")), "tls=TLSv1.3");
    both.fail(&format!("PGSSLCRL=revoked.crl {}", full("db.test", "root")), 2, "revoked");

    serve("lapsed");
    let made = fs::metadata(folder.path().join("lapsed.crt")).unwrap().modified().unwrap();
    wait_for("the certificate to expire", || made.elapsed().unwrap().as_millis() > 1100);
    both.fail(&full("old.test", "root"), 2, "expired");
}

fn modes(both: &Both) {
    both.connect("", "tls=TLSv1.3");
    both.connect("PGSSLMODE=disable", "tls=off");
    both.connect("PGSSLMODE=allow", "tls=off");
    both.connect("PGSSLMODE=allow -U encrypted", "tls=TLSv1.3");
    both.connect("PGSSLMODE=prefer -U clear", "tls=off");
    both.connect("PGSSLMODE=prefer PGSSLROOTCERT=impostor.crt", "tls=off");
    both.pghaul("PGSSLROOTCERT=impostor.crt").run().succeeds().says("is not encrypted");
    both.take_visit("id");
    both.fail("PGREQUIRESSL=1 PGSSLMODE=verify-ca PGSSLROOTCERT=impostor.crt", 2, UNKNOWN);
    both.connect("-d postgresql://?ssl=true", "tls=TLSv1.3");
    both.connect("PGSSLMODE=verify-ca PGSSLROOTCERT=root.crt -h localhost", "tls=TLSv1.3");
    both.fail("PGSSLMODE=disable -U encrypted", 2, "pg_hba.conf");
    both.fail("PGSSLMODE=require -U clear", 2, "pg_hba.conf");
    both.fail("PGSSLMODE=require PGSSLROOTCERT=impostor.crt", 2, UNKNOWN);
    both.fail("PGSSLMODE=verify-ca PGSSLROOTCERT=impostor.crt", 2, UNKNOWN);
    both.fail("PGSSLMODE=verify-ca", 2, "root.crt does not exist");
    both.fail("PGSSLMODE=verify-ca PGSSLROOTCERT=one.csv", 2, "holds no root certificate");

    both.connect("PGCHANNELBINDING=require PGPASSWORD=x -U bound", "user=bound");
    both.connect("PGCHANNELBINDING=disable PGPASSWORD=x -U bound", "user=bound");
    both.fail("PGCHANNELBINDING=require", 2, "channel binding");
    both.fail("PGPASSWORD=y -U bound", 2, "with TLS: password authentication failed");

    // Older versions of psql know neither of these.
    let system = |file| both.pghaul("PGSSLROOTCERT=system").env("SSL_CERT_FILE", file).run();
    system("impostor.crt").exits(2).says(UNKNOWN);
    system("root.crt").succeeds();
    assert!(both.take_visit("visitor").contains("tls=TLSv1.3"));
    if both.0.server.version() >= 17 {
        both.connect("PGSSLMODE=require PGSSLNEGOTIATION=direct", "tls=TLSv1.3");
    }
}

fn names(both: &Both) {
    for host in ["db.test", "DB.test", "a.pool.test"] {
        both.connect(&full(host, "root"), "tls=TLSv1.3");
    }
    for host in ["common.test", "pool.test", "a.b.pool.test", "127.0.0.2"] {
        both.fail(&full(host, "root"), 2, MISNAMED);
    }
}

fn clients(both: &Both) {
    let client = "PGSSLMODE=require -U certified PGSSLCERT=client.crt";
    both.connect(&format!("{client} PGSSLKEY=client.key"), "client=/CN=certified");
    both.pghaul(&format!("{client} PGSSLKEY=client.der")).run().succeeds();
    both.take_visit("id");
    both.fail("PGSSLMODE=require -U certified", 2, "certificate");
    both.fail(client, 2, "postgresql.key does not exist");
    both.fail(&format!("{client} PGSSLKEY=old.key"), 2, "does not belong");
    both.pghaul(&format!("{client} PGSSLKEY=client.locked")).run().exits(2).says("is encrypted");
    both.chmod("client.key", 0o644);
    both.fail(&format!("{client} PGSSLKEY=client.key"), 2, "open to other users");

    let folder = &both.0.folder;
    for (from, to) in
        [("client.crt", "postgresql.crt"), ("client.key", "postgresql.key"), ("root.crt", "root.crt")]
    {
        both.private_file(&format!(".postgresql/{to}"), &folder.read(from));
    }
    both.connect("PGSSLMODE=verify-ca -U certified", "client=/CN=certified");
    fs::remove_dir_all(folder.path().join(".postgresql")).unwrap();
}
