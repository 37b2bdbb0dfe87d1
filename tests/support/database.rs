//! A database, its owner and a folder that belong to one test.

use std::path::PathBuf;
use std::sync::Mutex;

use super::{Folder, Proxy, Run, Server, Session};

/// A fresh database, dropped with its roles afterwards. It derefs to a [`Session`] of its owner.
pub struct Db {
    /// Names both the database and its owner, who is no superuser and needs no password.
    pub name: String,
    pub server: Server,
    /// The working and home folder of the programs that this runs.
    pub folder: Folder,
    owner: Session,
    other_roles: Mutex<Vec<String>>,
}

impl Db {
    /// A UTF-8 database on the shared server.
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        Server::shared().database()
    }

    /// A database in an encoding such as `LATIN1`.
    pub fn with_encoding(encoding: &str) -> Self {
        let options = format!("encoding '{encoding}' locale 'C'");
        Self::create(&Server::shared(), &options)
    }

    /// A database made with these options of `CREATE DATABASE`.
    pub fn create(server: &Server, options: &str) -> Self {
        // Not `fastrand`, whose generator a test may have seeded.
        let name = format!("test_{:016x}", getrandom::u64().unwrap());
        let superuser = server.superuser();
        superuser.exec(&format!("create role {name} login"));
        superuser.exec(&format!("create database {name} owner {name} template template0 {options}"));
        let db = Self {
            owner: server.connect(&name, &name),
            name,
            server: server.clone(),
            folder: Folder::new(),
            other_roles: Mutex::default(),
        };
        if server.version() < 15 {
            // The rights on `public` that later versions start with.
            db.superuser().exec(&format!(
                "revoke create on schema public from public; alter schema public owner to {}",
                db.name
            ));
        }
        db
    }

    /// Another connection of the owner.
    pub fn session(&self) -> Session {
        self.session_as(&self.name)
    }

    pub fn session_as(&self, role: &str) -> Session {
        self.server.connect(&self.name, role)
    }

    pub fn superuser(&self) -> Session {
        self.session_as(Server::SUPERUSER)
    }

    /// Replaces the owner's connection, which a restart of the server has ended.
    pub fn reconnect(&mut self) {
        self.owner = self.session();
    }

    /// Makes a role that may log in and has been granted nothing, and gives its name.
    pub fn role(&self) -> String {
        let mut roles = self.other_roles.lock().unwrap();
        let role = format!("{}_{}", self.name, roles.len());
        self.superuser().exec(&format!("create role {role} login"));
        roles.push(role.clone());
        role
    }

    /// The owner's URL.
    pub fn url(&self) -> String {
        let (name, host, port) = (&self.name, Server::HOST, self.server.port);
        format!("postgresql://{name}@{host}:{port}/{name}")
    }

    /// Writes a file into the folder.
    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        self.folder.file(name, content)
    }

    /// The binary, with `PG*` variables for the owner. `arguments` are split as a shell would.
    pub fn pghaul(&self, arguments: &str) -> Run {
        self.connected(self.folder.pghaul(arguments))
    }

    /// Runs one command in psql as the owner, such as a `\copy` from a file in the folder.
    pub fn psql(&self, command: &str) -> Run {
        self.client("psql").args(["-XAtq", "-c", command])
    }

    /// The output of `pg_dump --schema-only`, without the journal's schema.
    pub fn schema_dump(&self) -> String {
        let options = ["--schema-only", "--exclude-schema=pghaul"];
        let dump = self.client("pg_dump").as_superuser(self).args(options);
        let dump = dump.run().succeeds().stdout;
        // The key on the `\restrict` and `\unrestrict` lines is random.
        let lines = dump.split_inclusive('\n');
        lines.filter(|line| !line.starts_with('\\')).collect()
    }

    /// A proxy to the server. Send a run through it with [`Run::through`].
    pub fn proxy(&self) -> Proxy {
        Proxy::to(self.server.port)
    }

    fn client(&self, program: &str) -> Run {
        let run = Run::new(self.server.bin.join(program), self.folder.path());
        self.connected(run).env("PGCLIENTENCODING", "UTF8")
    }

    fn connected(&self, run: Run) -> Run {
        run.env("PGHOST", Server::HOST)
            .env("PGPORT", self.server.port.to_string())
            .env("PGDATABASE", &self.name)
            .as_role(&self.name)
    }
}

impl std::ops::Deref for Db {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.owner
    }
}

impl Drop for Db {
    /// Ignores errors, since a test may have stopped its private server.
    fn drop(&mut self) {
        let conninfo = self.server.conninfo("postgres", Server::SUPERUSER);
        let Ok(superuser) = Session::try_open(&conninfo) else {
            return;
        };
        // The server sleeps 100 ms if it has to end a session, so let ours go first.
        self.owner = superuser;
        let _ = self.try_cells(&format!("drop database {} with (force)", self.name));
        let roles = self.other_roles.lock().map(|r| r.clone());
        for role in roles.unwrap_or_default().iter().chain([&self.name]) {
            let _ = self.try_cells(&format!("drop role {role}"));
        }
    }
}
