//! A real PgBouncer in transaction mode.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use super::{Db, Folder, Run, Running, wait_for};

pub struct Bouncer {
    pub port: u16,
    pub process: Running,
    _folder: Folder,
}

impl Bouncer {
    /// Lets the owner of `db` in. `settings` are lines for its configuration.
    pub fn start(db: &Db, settings: &str) -> Self {
        let folder = Folder::new();
        fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o755)).unwrap();
        folder.file("users", format!("\"{}\" \"\"\n", db.name));
        // It refuses to run as root.
        let user = if fs::metadata(folder.path()).unwrap().uid() == 0 { "user = nobody" } else { "" };
        // Debian's folder is not on an ordinary user's path.
        let program =
            Some("/usr/sbin/pgbouncer").filter(|path| Path::new(path).exists()).unwrap_or("pgbouncer");
        for _ in 0..5 {
            let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
            let config = format!(
                "[databases]\n* = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n\
                 unix_socket_dir =\nauth_type = trust\nauth_file = users\npool_mode = transaction\n{user}\n{settings}\n",
                db.server.port
            );
            folder.file("pgbouncer.ini", config);
            let mut process = Run::new(program, folder.path()).arg("pgbouncer.ini").spawn();
            wait_for("PgBouncer", || process.has_ended() || process.stderr().contains("process up"));
            if !process.has_ended() {
                return Self { port, process, _folder: folder };
            }
            eprintln!("{}", process.stderr());
        }
        panic!("PgBouncer did not start");
    }
}
