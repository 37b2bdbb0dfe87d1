//! Record 0000: which book a file is, and whose.

use jiff::civil::Date;
use serde::Serialize;

use crate::model::{Error, Result, quote_value};

/// Of the files that share one, a single file is current.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Period {
    /// The CNPJ, or else the CPF.
    pub filer: String,
    pub uf: Option<String>,
    pub ie: Option<String>,
    /// `2025-01-31`
    pub period_start: String,
    pub period_end: String,
}

#[derive(Debug)]
pub struct Header {
    pub period: Period,
    pub filer_name: Option<String>,
    pub version: u16,
    pub is_replacement: bool,
}

impl Header {
    pub fn parse(line: &str) -> Result<Self> {
        // The line starts with a bar, so these have the numbers that the guide gives them.
        let fields: Vec<&str> = line.split('|').map(str::trim).collect();
        let field = |number: usize| fields.get(number).copied().unwrap_or_default();
        let optional = |number| Some(field(number)).filter(|text| !text.is_empty()).map(str::to_owned);
        let wrong = |number, name: &str, expected: &str| {
            Error::bad_data(format!("{} is not {expected}", quote_value(field(number)))).in_column(name)
        };
        if field(1) != "0000" {
            return Err(Error::bad_data("the file doesn't start with record 0000"));
        }
        let has_dates_from = |number| date(field(number)).is_some() && date(field(number + 1)).is_some();
        let other_book = match field(2) {
            "LECD" => Some("an ECD (Escrituração Contábil Digital)"),
            "LECF" => Some("an ECF (Escrituração Contábil Fiscal)"),
            _ if has_dates_from(6) => Some("an EFD Contribuições"),
            _ => None,
        };
        if let Some(book) = other_book {
            return Err(Error::bad_data(format!("this is {book} file, and only EFD ICMS/IPI is supported")));
        }
        let day = |number, name| {
            let day = date(field(number)).map(|day| day.to_string());
            day.ok_or_else(|| wrong(number, name, "a date like 31012025, which EFD ICMS/IPI has here"))
        };
        let (period_start, period_end) = (day(4, "dt_ini")?, day(5, "dt_fin")?);
        let version =
            field(2).parse().map_err(|_| wrong(2, "cod_ver", "a layout version of EFD ICMS/IPI"))?;
        let is_replacement = match field(3) {
            "0" => false,
            "1" => true,
            _ => return Err(wrong(3, "cod_fin", "0 for an original or 1 for a replacement")),
        };
        let filer = optional(7).or_else(|| optional(8));
        let filer = filer.ok_or_else(|| Error::bad_data("record 0000 has neither a CNPJ nor a CPF"))?;
        let period = Period { filer, uf: optional(9), ie: optional(10), period_start, period_end };
        Ok(Self { period, filer_name: optional(6), version, is_replacement })
    }
}

fn date(text: &str) -> Option<Date> {
    Date::strptime("%d%m%Y", text).ok().filter(|day| text.len() == 8 && day.year() > 0)
}
