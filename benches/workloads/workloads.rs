//! What is loaded. To add a workload, add an entry to one of the lists.

use std::time::Duration;

use crate::contenders::{
    ANALYZE, Contender, at_once, copy_from, duckdb, floor, pghaul_on, pgloader, psql, psql_copy,
    psql_each_file, psql_piped, psql_split,
};
use crate::data::{Data, Source};

#[derive(Clone)]
pub struct Workload {
    pub name: &'static str,
    pub data: Data,
    /// Follows `create table t (...)`: a clause, or a semicolon and more statements.
    pub table_suffix: String,
    /// The table starts out holding `data.csv`, frozen, analyzed and cached.
    pub preloaded: bool,
    pub network: Network,
    /// What follows `pghaul`, but for the table.
    pub arguments: String,
    /// What all contenders must agree on, for each row.
    pub compared: &'static str,
    pub baselines: Vec<Contender>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Network {
    Plain,
    Tls,
    /// 20 ms more per round trip, through a proxy.
    Distant,
    /// `data.zip` lies in an S3 server, and each round trip to that takes this much more.
    S3(Duration),
}

const LINEITEM_COLUMNS: &str = "l_orderkey bigint; l_partkey int; l_suppkey int; l_linenumber int; \
    l_quantity numeric(15,2); l_extendedprice numeric(15,2); l_discount numeric(15,2); l_tax numeric(15,2); \
    l_returnflag char(1); l_linestatus char(1); l_shipdate date; l_commitdate date; l_receiptdate date; \
    l_shipinstruct text; l_shipmode text; l_comment text";
const INDEXES: &str = "alter table t add primary key (l_orderkey, l_linenumber); \
    create index on t (l_partkey); create index on t (l_shipdate)";
/// The share of lineitem that keeps psql busy for two or three seconds.
const SHORT: f64 = 0.2;

pub fn all() -> Vec<Workload> {
    [headlines(), shapes(), features(), object_stores()].concat()
}

fn headlines() -> Vec<Workload> {
    let load = copy_from("data.csv");
    let indexes_at_once = at_once(&[
        psql(&["create unique index t_pkey on t (l_orderkey, l_linenumber)"]),
        psql(&["create index on t (l_partkey)"]),
        psql(&["create index on t (l_shipdate)"]),
    ]);
    let attach_key = psql(&["alter table t add primary key using index t_pkey", ANALYZE]);
    let drop_indexes = "alter table t drop constraint t_pkey; drop index t_l_partkey_idx, t_l_shipdate_idx";
    let mut initial_floor = floor(&[indexes_at_once, attach_key]);
    initial_floor.command.insert_str(0, &format!("{} && ", psql(&[drop_indexes])));
    vec![
        Workload::new("heap", lineitem(1.0)).also(duckdb()).also(pgloader("")),
        Workload::new("initial", lineitem(1.0)).indexed().load("data.csv --rebuild-indexes").against([
            Contender::new("script", &[psql(&[drop_indexes, &load, INDEXES, ANALYZE])]),
            psql_copy("data.csv"),
            pgloader("--with 'drop indexes'"),
            initial_floor,
        ]),
        Workload::new("append-indexed", lineitem(1.0)).indexed().also(duckdb()),
        Workload::new("snapshot", lineitem(1.0)).preloaded().load("snapshot.csv --mode upsert").against([
            Contender::new("merge", &[stage_and_merge("snapshot.csv")]),
            Contender::new("floor", &[stage_and_upsert("changed.csv")]),
        ]),
        Workload::new("delta", lineitem(1.0))
            .preloaded()
            .load("delta.csv --mode upsert")
            .against([Contender::new("upsert", &[stage_and_upsert("delta.csv")])]),
        Workload::new("zip", events()).load("data.zip").instead(psql_piped("unzip -p data.zip")),
    ]
}

/// Data that differs from lineitem, and other networks.
fn shapes() -> Vec<Workload> {
    let list = |item: fn(u32) -> String| (1..=200).map(item).collect::<Vec<_>>().join(", ");
    let floats = (list(|n| format!("c{n} float8")), list(|n| format!("random() * 1000 as c{n}")));
    let log_columns = "id uuid, trace uuid, at timestamptz, status smallint, path text";
    let logs = "md5(i::text)::uuid as id, md5((i / 9)::text)::uuid as trace, \
        timestamptz '2024-01-01' + i * interval '1.234567 s' as at, 200 + i % 5 as status, \
        '/items/' || i % 9973 as path";
    let arrays = "i as id, array(select (random() * 1e6)::int from generate_series(0, 10 + i % 20)) as counts, \
        array['red', 'dark blue', 'tag' || i % 1000] as tags, array[random(), random(), random()] as point";
    let prose = "i as id, 'Zoë Müller, ' || i as name, \
        repeat('„Grüße“, sagte sie: \"こんにちは, 世界\" и ушла. ', 1 + i % 5) || md5(i::text) as body";
    let documents = format!("i as id, {} as document", json_array(100));
    let ranges = "i as id, int8range(i, i + 1 + i % 100) as span, \
        daterange(date '2020-01-01' + i % 999, date '2024-01-01' + i % 99) as stay, md5(i::text) as note";
    let partitions = " partition by hash (l_partkey); do 'begin for n in 0..99 loop execute format(\
        ''create table t_%s partition of t for values with (modulus 100, remainder %s)'', n, n); end loop; end'";
    let hundred_rows =
        Data { name: "logs", columns: log_columns.into(), source: Source::FixedQuery(100, logs.into()) };
    let shape =
        |name, columns: &str, rows, select: &str| Workload::new(name, query(name, columns, rows, select));
    vec![
        shape("floats", &floats.0, 45_000, &floats.1),
        shape("logs", log_columns, 2_000_000, logs),
        shape("arrays", "id int, counts int[], tags text[], point float8[]", 900_000, arrays),
        shape("non-ascii", "id int, name text, body text", 1_600_000, prose),
        shape("jsonb", "id int, document jsonb", 18_000, &documents),
        shape("server-parsed", "id int, span int8range, stay daterange, note text", 2_200_000, ranges),
        Workload::new("partitions", lineitem(SHORT)).table(partitions),
        Workload::new("tiny-files", lineitem(SHORT / 2.0)).load("many-files").instead(psql_each_file()),
        Workload::new("100-rows", hundred_rows).against([psql_copy("data.csv")]),
        Workload { network: Network::Tls, ..Workload::new("tls", lineitem(SHORT)) },
        Workload { network: Network::Distant, ..Workload::new("distant", lineitem(SHORT)) },
    ]
}

/// Other formats and flags, on a part of lineitem.
fn features() -> Vec<Workload> {
    let feature = |name, arguments| Workload::new(name, lineitem(SHORT)).load(arguments);
    let rejecting = |name, arguments| {
        feature(name, arguments)
            .table("; alter table t add check (l_quantity > 0)")
            .against([psql_copy("good-rows.csv"), pghaul_on("clean-file", "good-rows.csv")])
    };
    let replace = psql(&[
        "begin",
        "truncate t",
        "\\copy t from data.csv (format csv, header, freeze)",
        "commit",
        ANALYZE,
    ]);
    let filter = format!("{} where l_quantity > 5", copy_from("data.csv"));
    vec![
        feature("lineitem-zip", "data.zip").instead(psql_piped("unzip -p data.zip")),
        feature("gzip", "data.gz").instead(psql_piped("gzip -dc data.gz")),
        feature("stdin", "- <data.csv"),
        feature("jsonl", "data.jsonl").also(pghaul_on("from-csv", "data.csv")),
        feature("parquet", "data.parquet").also(pghaul_on("from-csv", "data.csv")),
        feature("one-transaction", "data.csv -1"),
        feature("commit-every", "data.csv --commit-every 100000"),
        feature("replace", "data.csv --mode replace").against([Contender::new("psql", &[replace])]),
        feature("where", "data.csv --where 'l_quantity > 5'")
            .against([Contender::new("psql", &[psql(&[&filter, ANALYZE])])]),
        rejecting("bad-values", "bad-values.csv --max-rejects 1% --reject-file \"$TMPDIR/rejects.csv\""),
        rejecting("bad-checks", "bad-checks.csv --max-rejects 1% --reject-file \"$TMPDIR/rejects.csv\""),
    ]
}

fn object_stores() -> Vec<Workload> {
    let from_s3 = |name, milliseconds| Workload {
        network: Network::S3(Duration::from_millis(milliseconds)),
        ..Workload::new(name, events()).load("s3://feeds/data.zip").against([pghaul_on("local", "data.zip")])
    };
    let columns = "bucket text not null, key text collate \"C\" not null, version_id text, is_latest bool, \
        is_delete_marker bool, size bigint, last_modified_date timestamptz, e_tag text, storage_class text, \
        is_multipart_uploaded bool";
    let objects = "'example-bucket' as bucket, \
        (array['logs/day%3D', 'images/'])[1 + i / 100000 % 2] || date '2022-01-01' + i / 10000 || '/host-' || i / 250 % 40 \
            || '/part-' || left(md5(i::text), 12) || '.json.gz' as key, \
        left(encode(sha256(i::text::bytea), 'base64'), 32) as version_id, (i % 9 > 0)::text as is_latest, \
        (i % 50 = 0)::text as is_delete_marker, case when i % 50 > 0 then (random() ^ 6 * 1e9)::bigint end as size, \
        to_char(timestamp '2022-01-01' + i * interval '8.64 s', 'YYYY-MM-DD\"T\"HH24:MI:SS.000Z') as last_modified_date, \
        case when i % 50 > 0 then md5((-i)::text) end as e_tag, \
        (array['STANDARD', 'STANDARD', 'GLACIER'])[1 + i / 1000 % 3] as storage_class, 'false' as is_multipart_uploaded";
    let copy = "\\copy t from pstdin (format csv, force_null (size, e_tag))";
    let zcat = format!("zcat report/data/* | {}", psql(&["alter table plain rename to t", copy, ANALYZE]));
    let inventory = Workload {
        arguments: "inventory load report".to_owned(),
        // psql leaves the keys encoded, and has no date for the report.
        compared: "(bucket, replace(key, '%3D', '='), version_id, is_latest, size, last_modified_date, e_tag)",
        ..Workload::new("inventory", query("inventory", columns, 10_000_000, objects))
            .table("; alter table t rename to plain")
            .against([Contender::new("psql", &[zcat])])
    };
    vec![from_s3("s3", 0), from_s3("s3-distant", 30), inventory]
}

impl Workload {
    /// `data.csv` into an empty table without indexes, against psql, split psql and the floor.
    fn new(name: &'static str, data: Data) -> Self {
        Self {
            name,
            data,
            table_suffix: String::new(),
            preloaded: false,
            network: Network::Plain,
            arguments: "load data.csv".to_owned(),
            compared: "t",
            baselines: vec![psql_copy("data.csv"), psql_split(), floor(&[psql(&[ANALYZE])])],
        }
    }

    fn table(self, suffix: &str) -> Self {
        Self { table_suffix: suffix.to_owned(), ..self }
    }

    fn indexed(self) -> Self {
        self.table(&format!("; {INDEXES}"))
    }

    fn preloaded(self) -> Self {
        Self { preloaded: true, ..self.indexed() }
    }

    fn load(self, arguments: &str) -> Self {
        Self { arguments: format!("load {arguments}"), ..self }
    }

    fn against(self, baselines: impl Into<Vec<Contender>>) -> Self {
        Self { baselines: baselines.into(), ..self }
    }

    fn also(mut self, baseline: Contender) -> Self {
        self.baselines.push(baseline);
        self
    }

    /// For an input that psql can't read as one plain file: `baseline` and the floor.
    fn instead(mut self, baseline: Contender) -> Self {
        self.baselines.retain(Contender::is_floor);
        self.baselines.insert(0, baseline);
        self
    }
}

fn lineitem(fraction: f64) -> Data {
    let columns = LINEITEM_COLUMNS.replace(';', " not null,") + " not null";
    Data { name: "lineitem", columns, source: Source::Lineitem(fraction) }
}

fn events() -> Data {
    let select = format!("md5(i::text) as id, 'kind-' || i % 20 as kind, {} as payload", json_array(7));
    query("events", "id text, kind text, payload text", 1_000_000, &select)
}

fn query(name: &'static str, columns: &str, rows: u64, select: &str) -> Data {
    Data { name, columns: columns.to_owned(), source: Source::Query(rows, select.to_owned()) }
}

/// SQL for a JSON array of objects, each of about 80 bytes in CSV.
fn json_array(objects: u32) -> String {
    format!(
        "(select jsonb_agg(jsonb_build_object('sku', left(md5((i + n)::text), 8), 'count', (i + n) % 97, \
         'state', (array['packed', 'sent', 'delivered'])[1 + (i + n) % 3], 'price', (i * 7 + n) % 9973)) \
         from generate_series(1, {objects}) n)"
    )
}

/// The columns of lineitem outside its key, each behind `prefix`.
fn values(prefix: &str) -> String {
    let names = LINEITEM_COLUMNS.split("; ").filter_map(|column| column.split(' ').next());
    let outside_key = names.filter(|name| !["l_orderkey", "l_linenumber"].contains(name));
    outside_key.map(|name| format!("{prefix}{name}")).collect::<Vec<_>>().join(", ")
}

fn staged(file: &str, statements: &[&str]) -> String {
    let copy = format!("\\copy s from {file} csv header");
    psql(&[&["create temp table s (like t)", &copy], statements].concat())
}

fn stage_and_merge(file: &str) -> String {
    let (names, old, new) = (values(""), values("t."), values("s."));
    let merge = format!(
        "merge into t using s on (t.l_orderkey, t.l_linenumber) = (s.l_orderkey, s.l_linenumber) \
         when matched and ({old}) is distinct from ({new}) then update set ({names}) = ({new}) \
         when not matched then insert values (s.*)"
    );
    staged(file, &["analyze s", &merge])
}

fn stage_and_upsert(file: &str) -> String {
    let (names, new) = (values(""), values("excluded."));
    let conflict = format!("on conflict (l_orderkey, l_linenumber) do update set ({names}) = ({new})");
    staged(file, &[&format!("insert into t table s {conflict}")])
}
