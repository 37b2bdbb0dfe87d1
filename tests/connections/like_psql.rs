//! Gives psql and pghaul the same settings, and checks that they end up in the same place.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::{Db, Outcome, Run};

/// Each row records the connection that brought it.
const TABLE: &str = "
    create function visitor() returns text language sql as $$
        select format('user=%s port=%s tls=%s client=%s zone=%s dates=%s memory=%s', current_user,
            coalesce(inet_server_port()::text, 'socket'), coalesce(version, 'off'), client_dn,
            current_setting('timezone'), current_setting('datestyle'), current_setting('work_mem'))
        from pg_stat_ssl where pid = pg_backend_pid()
    $$;
    create table visits (id int, visitor text default visitor(), program text default current_setting('application_name'));
    grant all on visits to public";

const HOME_FILES: [(&str, &str); 6] = [
    ("PGPASSFILE", ".pgpass"),
    ("PGSERVICEFILE", ".pg_service.conf"),
    ("PGSSLCERT", ".postgresql/postgresql.crt"),
    ("PGSSLCRL", ".postgresql/root.crl"),
    ("PGSSLKEY", ".postgresql/postgresql.key"),
    ("PGSSLROOTCERT", ".postgresql/root.crt"),
];

pub struct Both(pub Db);

impl Both {
    pub fn new(db: Db) -> Self {
        db.exec(TABLE);
        db.file("one.csv", "id\n1\n");
        Self(db)
    }

    /// Both connect alike, and the record of the connection contains `expected`.
    #[track_caller]
    pub fn connect(&self, settings: &str, expected: &str) {
        let psql = self.psql(settings).run();
        assert_eq!(psql.code, 0, "psql with {settings}\n{psql}");
        let theirs = self.take_visit("visitor");
        assert!(theirs.contains(&self.fill(expected)), "psql with {settings}: {theirs}");
        let pghaul = self.pghaul(settings).run();
        assert_eq!(pghaul.code, 0, "pghaul with {settings}\n{pghaul}");
        assert_eq!(self.take_visit("visitor"), theirs, "{settings}");
    }

    /// Neither connects, and pghaul exits with `code` and says `message`.
    #[track_caller]
    pub fn fail(&self, settings: &str, code: i32, message: &str) -> Outcome {
        let psql = self.psql(settings).run();
        assert_eq!(psql.code, 2, "psql with {settings}\n{psql}");
        let pghaul = self.pghaul(settings).run();
        assert!(pghaul.code == code && pghaul.stderr.contains(message), "pghaul with {settings}\n{pghaul}");
        pghaul
    }

    pub fn pghaul(&self, settings: &str) -> Run {
        self.with(self.0.pghaul("load one.csv -t visits -w -v --json"), settings)
    }

    fn psql(&self, settings: &str) -> Run {
        let mut psql = self.0.psql(r"\copy visits (id) from one.csv csv header").arg("-w");
        if self.0.server.version() < 15 {
            // It ignores HOME, so it has to be told where the default files are.
            psql = HOME_FILES.iter().fold(psql, |psql, (variable, file)| psql.env(variable, file));
        }
        self.with(psql, settings)
    }

    #[track_caller]
    pub fn take_visit(&self, column: &str) -> String {
        self.0.value(&format!("delete from visits returning {column}"))
    }

    /// Writes a file that only its owner may read.
    pub fn private_file(&self, name: &str, content: &str) {
        self.0.file(name, self.fill(content));
        self.chmod(name, 0o600);
    }

    pub fn chmod(&self, name: &str, mode: u32) {
        fs::set_permissions(self.0.folder.path().join(name), fs::Permissions::from_mode(mode)).unwrap();
    }

    /// `settings` are shell words: `PGNAME=value` sets a variable, `!PGNAME` removes one, and the rest are arguments.
    fn with(&self, run: Run, settings: &str) -> Run {
        let words = shlex::split(&self.fill(settings)).unwrap();
        words.iter().fold(run, |run, word| match (word.strip_prefix('!'), word.split_once('=')) {
            (Some(name), _) => run.env_remove(name),
            (_, Some((name, value))) if name.starts_with("PG") => run.env(name, value),
            _ => run.arg(word),
        })
    }

    /// `$DB` is the name of the database and of its owner.
    fn fill(&self, text: &str) -> String {
        let Db { name, server, .. } = &self.0;
        text.replace("$DB", name)
            .replace("$PORT", &server.port.to_string())
            .replace("$SOCKET", server.socket_dir().to_str().unwrap())
    }
}
