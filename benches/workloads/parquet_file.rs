//! Lineitem as Parquet, with the types and compression that data tools write by default.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use parquet::basic::Compression;
use parquet::data_type::{ByteArrayType, DataType, Int32Type, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::parser::parse_message_type;
use tpchgen::generators::{LineItem, LineItemGenerator};

const ROW_GROUP_ROWS: usize = 122_880;
const SCHEMA: &str = "message lineitem {
    required int64 l_orderkey; required int64 l_partkey; required int64 l_suppkey; required int32 l_linenumber;
    required int64 l_quantity (decimal(15,2)); required int64 l_extendedprice (decimal(15,2));
    required int64 l_discount (decimal(15,2)); required int64 l_tax (decimal(15,2));
    required binary l_returnflag (string); required binary l_linestatus (string);
    required int32 l_shipdate (date); required int32 l_commitdate (date); required int32 l_receiptdate (date);
    required binary l_shipinstruct (string); required binary l_shipmode (string); required binary l_comment (string);
}";

pub fn write_lineitem(path: &Path, scale: f64) {
    let schema = Arc::new(parse_message_type(SCHEMA).unwrap());
    let properties = Arc::new(WriterProperties::builder().set_compression(Compression::SNAPPY).build());
    let mut file = SerializedFileWriter::new(File::create(path).unwrap(), schema, properties).unwrap();
    let mut items = LineItemGenerator::new(scale, 1, 1).iter().peekable();
    while items.peek().is_some() {
        let rows = items.by_ref().take(ROW_GROUP_ROWS).collect();
        let mut group = RowGroup { writer: file.next_row_group().unwrap(), rows };
        group.columns::<Int64Type, _>(|r| [r.l_orderkey, r.l_partkey, r.l_suppkey]);
        group.columns::<Int32Type, _>(|r| [r.l_linenumber]);
        group.columns::<Int64Type, _>(|r| {
            [r.l_quantity * 100, r.l_extendedprice.0, r.l_discount.0, r.l_tax.0]
        });
        group.columns::<ByteArrayType, _>(|r| [r.l_returnflag, r.l_linestatus].map(Into::into));
        group.columns::<Int32Type, _>(|r| {
            [r.l_shipdate, r.l_commitdate, r.l_receiptdate].map(|d| d.to_unix_epoch())
        });
        group.columns::<ByteArrayType, _>(|r| [r.l_shipinstruct, r.l_shipmode, r.l_comment].map(Into::into));
        group.writer.close().unwrap();
    }
    file.close().unwrap();
}

struct RowGroup<'a> {
    writer: SerializedRowGroupWriter<'a, File>,
    rows: Vec<LineItem<'static>>,
}

impl RowGroup<'_> {
    /// Writes the next `N` columns.
    fn columns<T: DataType, const N: usize>(&mut self, cells: impl Fn(&LineItem) -> [T::T; N]) {
        for index in 0..N {
            let values: Vec<_> = self.rows.iter().map(|row| cells(row)[index].clone()).collect();
            let mut column = self.writer.next_column().unwrap().unwrap();
            column.typed::<T>().write_batch(&values, None, None).unwrap();
            column.close().unwrap();
        }
    }
}
