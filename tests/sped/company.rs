//! Invented books and invoices. The benchmark uses them too.

use std::collections::BTreeMap;
use std::fmt::Write;

pub const FILER: &str = "00FICTICIA0100";
const NAMESPACE: &str = "http://www.portalfiscal.inf.br/nfe";

/// An EFD file, whose openers, closers and control totals are worked out.
#[derive(Clone)]
pub struct Efd {
    pub version: u32,
    pub is_replacement: bool,
    pub filer: String,
    /// From January 2025 on, counting from 0.
    pub month: u32,
    /// In the file's order, without the first and the last bar.
    pub records: Vec<String>,
}

impl Efd {
    pub fn new(month: u32, records: &[&str]) -> Self {
        let records = records.iter().map(|record| record.to_string()).collect();
        Self { version: 19, is_replacement: false, filer: FILER.to_owned(), month, records }
    }

    pub fn replacement(self) -> Self {
        Self { is_replacement: true, ..self }
    }

    /// A shop's month, with about 8 records for each invoice.
    pub fn of_shop(month: u32, invoices: u32) -> Self {
        let mut random = fastrand::Rng::with_seed(month.into());
        let mut efd =
            Self::new(month, &["0005|LOJA FICTÍCIA|60000000|RUA INVENTADA|1||CENTRO|||loja@example.com"]);
        let (day, products) = (efd.date(15), invoices / 3 + 1);
        let mut money = || format!("{},{:02}", random.u32(1..5000), random.u32(0..100));
        let mut add = |record: String| efd.records.push(record);
        add("0100|CONTADORA FICTÍCIA|00000000000|XX000||60000000|RUA INVENTADA|2||CENTRO|||c@example.com|2304400".into());
        for n in 0..=invoices / 10 {
            add(format!(
                "0150|P{n}|CLIENTE FICTÍCIO {n} LTDA|01058|{n:014}||{n:09}|2304400||AVENIDA INVENTADA|{n}||CENTRO"
            ));
        }
        add("0190|UN|UNIDADE".into());
        for n in 0..products {
            add(format!("0200|I{n}|PRODUTO DE DEMONSTRAÇÃO {n}|{n:013}||UN|00|22021000||22||18,00|"));
            if n % 8 == 0 {
                add("0220|CX|12,000000|".into());
            }
        }
        add("0400|1|COMPRA PARA COMERCIALIZAÇÃO".into());
        add("0450|1|OBSERVAÇÃO".into());
        for n in 0..invoices {
            let (key, total, tax) = (key(month * 1_000_000 + n), money(), money());
            add(format!(
                "C100|0|1|P{}|55|00|001|{n}|{key}|{day}|{day}|{total}|0|0,00|0,00|{total}|9|0,00|0,00|0,00|{total}|{tax}|0,00|0,00|0,00||||",
                n / 10
            ));
            if n % 10 == 0 {
                add("C110|1|PEDIDO DE DEMONSTRAÇÃO".into());
            }
            for item in 1..=1 + n % 9 {
                let (value, tax, product) = (money(), money(), (n * 7 + item) % products);
                add(format!(
                    "C170|{item}|I{product}||{item},00000|UN|{value}|0,00|0|000|1102|1|{value}|18,00|{tax}|0,00|0,00|0,00|0|49||0,00|0,00|0,00|50|{value}|1,6500|||{tax}|50|{value}|7,6000|||{tax}|1.1.3|0,00"
                ));
            }
            add(format!("C190|000|1102|18,00|{total}|{total}|{tax}|0,00|0,00|0,00|0,00|"));
        }
        for n in 0..invoices / 20 {
            let (key, total) = (key(900_000_000 + n), money());
            add(format!(
                "D100|0|1|P0|57|00|1||{n}|{key}|{day}|{day}|0||{total}|0,00|1|{total}|{total}|1,00|0,00|||2304400|2304400"
            ));
            add(format!("D190|000|1353|12,00|{total}|{total}|1,00|0,00|"));
        }
        add(format!("E100|{day}|{day}"));
        add(format!("E110{}", "|10,00".repeat(14)));
        add(format!("E116|000|10,00|{day}|1015|||||{}", &day[2..]));
        add(format!("H005|{day}|{}|01", money()));
        for n in 0..products {
            add(format!("H010|I{n}|UN|{n},000|{}|{}|0|||1.1.3|0,00", money(), money()));
        }
        add(format!("1010{}", "|N".repeat(13)));
        efd
    }

    fn date(&self, day: u32) -> String {
        format!("{day:02}{:02}{}", self.month % 12 + 1, 2025 + self.month / 12)
    }

    /// In UTF-8, with CRLF.
    pub fn text(&self) -> String {
        let (version, purpose, start, end) =
            (self.version, u8::from(self.is_replacement), self.date(1), self.date(28));
        let mut lines = vec![format!(
            "0000|{version:03}|{purpose}|{start}|{end}|COMÉRCIO FICTÍCIO LTDA|{}||CE|000000000|2304400|||A|1",
            self.filer
        )];
        let mut block_start = 0;
        for block in "0BCDEGHK1".chars() {
            let records: Vec<_> =
                self.records.iter().filter(|record| record.starts_with(block)).cloned().collect();
            lines.push(format!("{block}001|{}", u8::from(records.is_empty())));
            lines.extend(records);
            lines.push(format!("{block}990|{}", lines.len() + 1 - block_start));
            block_start = lines.len();
        }
        lines.push("9001|0".to_owned());
        let mut counts = BTreeMap::from(["9900", "9990", "9999"].map(|code| (code.to_owned(), 1)));
        lines.iter().for_each(|line| *counts.entry(line[..4].to_owned()).or_default() += 1);
        counts.insert("9900".to_owned(), counts.len());
        lines.extend(counts.iter().map(|(code, count)| format!("9900|{code}|{count}")));
        lines.push(format!("9990|{}", lines.len() + 2 - block_start));
        lines.push(format!("9999|{}", lines.len() + 1));
        lines.iter().flat_map(|line| ["|", line, "|\r\n"]).collect()
    }

    /// As the government's program writes it.
    pub fn bytes(&self) -> Vec<u8> {
        latin1(&self.text())
    }
}

pub fn latin1(text: &str) -> Vec<u8> {
    encoding_rs::WINDOWS_1252.encode(text).0.into_owned()
}

/// An access key. No state has the code 00.
pub fn key(number: u32) -> String {
    format!("002501{FILER}55001{number:019}")
}

/// A C100 for the invoice with this number.
pub fn booking(number: u32, situation: &str, total: &str) -> String {
    format!(
        "C100|1|0|P0|55|{situation}|001|{number}|{}|15012025|15012025|{total}{}",
        key(number),
        "|".repeat(17)
    )
}

/// A signed `NFe` element.
pub fn bare_invoice(number: u32, items: u32, total: &str) -> String {
    let address = "<xLgr>RUA INVENTADA</xLgr><nro>1</nro><xBairro>CENTRO</xBairro><cMun>2304400</cMun>\
                   <xMun>SÃO NINGUÉM</xMun><UF>CE</UF><CEP>06000000</CEP><cPais>1058</cPais>";
    let mut xml = format!(
        "<NFe xmlns=\"{NAMESPACE}\"><infNFe versao=\"4.00\" Id=\"NFe{}\"><ide><cUF>00</cUF><natOp>VENDA</natOp>\
         <mod>55</mod><serie>1</serie><nNF>{number}</nNF><dhEmi>2025-01-31T22:30:00-03:00</dhEmi><tpNF>1</tpNF>\
         <tpAmb>1</tpAmb><finNFe>1</finNFe><NFref><refNF><mod>01</mod><nNF>9</nNF></refNF></NFref></ide>\
         <emit><CNPJ>{FILER}</CNPJ><xNome>COMÉRCIO &amp; CIA</xNome><enderEmit>{address}</enderEmit><IE>000000000</IE></emit>\
         <dest><CPF>00000000000</CPF><xNome>CLIENTE FICTÍCIO</xNome><enderDest>{address}</enderDest></dest>",
        key(number)
    );
    for item in 1..=items {
        let (product, cents) = (number.wrapping_mul(31).wrapping_add(item) % 5000, (number + item) % 100);
        let icms = match item % 2 {
            1 => {
                "<ICMS00><orig>0</orig><CST>00</CST><modBC>3</modBC><vBC>10.00</vBC><pICMS>18.0000</pICMS><vICMS>1.80</vICMS></ICMS00>"
            }
            _ => "<ICMSSN101><orig>1</orig><CSOSN>101</CSOSN><pCredSN>1.25</pCredSN></ICMSSN101>",
        };
        write!(
            xml,
            "<det nItem=\"{item}\"><prod><cProd>{product:05}</cProd><cEAN>SEM GTIN</cEAN><xProd>PRODUTO DE DEMONSTRAÇÃO {product}</xProd>\
             <NCM>22021000</NCM><CFOP>5102</CFOP><uCom>UN</uCom><qCom>{item}.0000</qCom><vUnCom>3.3333333333</vUnCom>\
             <vProd>{product}.{cents:02}</vProd><cEANTrib>SEM GTIN</cEANTrib><uTrib>UN</uTrib><qTrib>{item}.0000</qTrib>\
             <vUnTrib>3.3333333333</vUnTrib><indTot>1</indTot></prod><imposto><ICMS>{icms}</ICMS>\
             <PIS><PISAliq><CST>01</CST><vBC>9.00</vBC><pPIS>1.6500</pPIS><vPIS>0.15</vPIS></PISAliq></PIS>\
             <COFINS><COFINSAliq><CST>01</CST><vBC>9.00</vBC><pCOFINS>7.6000</pCOFINS><vCOFINS>0.68</vCOFINS></COFINSAliq></COFINS>\
             </imposto></det>"
        )
        .unwrap();
    }
    let mut random = fastrand::Rng::with_seed(number.into());
    let certificate: String = (0..3000).map(|_| random.alphanumeric()).collect();
    xml + &format!(
        "<total><ICMSTot><vBC>10.00</vBC><vICMS>1.80</vICMS><vProd>{total}</vProd><vFrete>0.00</vFrete><vDesc>0.00</vDesc>\
         <vIPI>0.00</vIPI><vNF>{total}</vNF></ICMSTot></total><transp><modFrete>9</modFrete><transporta><CNPJ>1</CNPJ></transporta></transp>\
         </infNFe><Signature xmlns=\"http://www.w3.org/2000/09/xmldsig#\"><X509Certificate>{certificate}</X509Certificate></Signature></NFe>"
    )
}

/// An authorized invoice.
pub fn invoice(number: u32, items: u32, total: &str) -> String {
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?><nfeProc xmlns=\"{NAMESPACE}\" versao=\"4.00\">{}<protNFe versao=\"4.00\">\
         <infProt><tpAmb>1</tpAmb><chNFe>{}</chNFe><dhRecbto>2025-01-31T22:31:00-03:00</dhRecbto><nProt>0001</nProt>\
         <cStat>100</cStat></infProt></protNFe></nfeProc>",
        bare_invoice(number, items, total),
        key(number)
    )
}

/// An event, with the tax authority's answer.
pub fn event(number: u32, kind: &str, status: &str) -> String {
    let key = key(number);
    format!(
        "<procEventoNFe xmlns=\"{NAMESPACE}\"><evento><infEvento><chNFe>{key}</chNFe><dhEvento>2025-02-01T08:00:00-03:00</dhEvento>\
         <tpEvento>{kind}</tpEvento><detEvento><nProt>0001</nProt><xJust>Erro de digitação</xJust></detEvento></infEvento></evento>\
         <retEvento><infEvento><cStat>{status}</cStat><chNFe>{key}</chNFe><tpEvento>{kind}</tpEvento><nProt>0002</nProt></infEvento>\
         </retEvento></procEventoNFe>"
    )
}

/// A zip of named files.
pub fn zip(files: impl IntoIterator<Item = (String, Vec<u8>)>) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, content) in files {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        std::io::Write::write_all(&mut zip, &content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}
