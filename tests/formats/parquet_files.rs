//! Writes Parquet files from their raw values and levels.

use std::sync::Arc;

use parquet::basic::Compression;
use parquet::column::writer::{ColumnWriter, ColumnWriterImpl};
use parquet::data_type::{DataType, Int96};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

/// One leaf column of a row group. Floats are given by their bits.
#[derive(Default)]
pub struct Leaf {
    numbers: Vec<i64>,
    bytes: Vec<Vec<u8>>,
    definitions: Option<Vec<i16>>,
    repetitions: Option<Vec<i16>>,
}

pub fn numbers(numbers: impl IntoIterator<Item = i64>) -> Leaf {
    Leaf { numbers: numbers.into_iter().collect(), ..Leaf::default() }
}

pub fn bytes(values: impl IntoIterator<Item: AsRef<[u8]>>) -> Leaf {
    Leaf { bytes: values.into_iter().map(|value| value.as_ref().to_vec()).collect(), ..Leaf::default() }
}

impl Leaf {
    /// Without `repetitions` for a column that doesn't repeat.
    pub fn levels(self, definitions: &[i16], repetitions: &[i16]) -> Self {
        let repetitions = (!repetitions.is_empty()).then(|| repetitions.to_vec());
        Self { definitions: Some(definitions.to_vec()), repetitions, ..self }
    }

    fn write<T: DataType>(&self, writer: &mut ColumnWriterImpl<T>, values: impl Iterator<Item = T::T>) {
        let values: Vec<_> = values.collect();
        writer.write_batch(&values, self.definitions.as_deref(), self.repetitions.as_deref()).unwrap();
    }
}

pub fn file(fields: &str, groups: impl IntoIterator<Item: IntoIterator<Item = Leaf>>) -> Vec<u8> {
    let schema = Arc::new(parse_message_type(&format!("message m {{ {fields} }}")).unwrap());
    let properties =
        WriterProperties::builder().set_compression(Compression::SNAPPY).set_data_page_row_count_limit(1000);
    let mut file = SerializedFileWriter::new(Vec::new(), schema, Arc::new(properties.build())).unwrap();
    for leaves in groups {
        let mut group = file.next_row_group().unwrap();
        for leaf in leaves {
            let mut column = group.next_column().unwrap().unwrap();
            let (numbers, bytes) = (leaf.numbers.iter().copied(), leaf.bytes.iter().cloned());
            match column.untyped() {
                ColumnWriter::BoolColumnWriter(to) => leaf.write(to, numbers.map(|n| n != 0)),
                ColumnWriter::Int32ColumnWriter(to) => leaf.write(to, numbers.map(|n| n as i32)),
                ColumnWriter::Int64ColumnWriter(to) => leaf.write(to, numbers),
                ColumnWriter::FloatColumnWriter(to) => {
                    leaf.write(to, numbers.map(|n| f32::from_bits(n as u32)))
                }
                ColumnWriter::DoubleColumnWriter(to) => {
                    leaf.write(to, numbers.map(|n| f64::from_bits(n as u64)))
                }
                ColumnWriter::Int96ColumnWriter(to) => leaf.write(to, numbers.map(int96)),
                ColumnWriter::ByteArrayColumnWriter(to) => leaf.write(to, bytes.map(Into::into)),
                ColumnWriter::FixedLenByteArrayColumnWriter(to) => leaf.write(to, bytes.map(Into::into)),
            }
            column.close().unwrap();
        }
        group.close().unwrap();
    }
    file.into_inner().unwrap()
}

fn int96(unix_nanos: i64) -> Int96 {
    const DAY: i64 = 86_400_000_000_000;
    let (day, nanos) = (unix_nanos.div_euclid(DAY) + 2_440_588, unix_nanos.rem_euclid(DAY));
    vec![nanos as u32, (nanos >> 32) as u32, day as u32].into()
}
