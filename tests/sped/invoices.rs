//! NF-e XML, and the view that compares it with the books.

use crate::company::{Efd, FILER, bare_invoice, booking, event, invoice, key, latin1, zip};
use crate::support::Db;

#[test]
fn an_invoice_becomes_rows_of_three_tables() {
    let db = Db::new();
    db.file("a.txt", invoice(7, 2, "1234.50"));
    db.pghaul("sped load a.txt --json").run().succeeds().counts("invoices", 1).counts("rows_inserted", 5);
    assert_eq!(
        db.value(
            "select chv_nfe, mod, n_nf, dh_emi at time zone 'UTC', d_emi, v_nf, c_stat from sped.nfe_invoices"
        ),
        format!("{}|55|7|2025-02-01 01:30:00|2025-01-31|1234.50|100", key(7))
    );
    assert_eq!(
        db.rows("select role, cnpj, cpf, x_nome, x_mun, cep from sped.nfe_parties order by 1"),
        [
            "dest|NULL|00000000000|CLIENTE FICTÍCIO|SÃO NINGUÉM|06000000".to_owned(),
            format!("emit|{FILER}|NULL|COMÉRCIO & CIA|SÃO NINGUÉM|06000000")
        ]
    );
    assert_eq!(
        db.rows(
            "select n_item, c_prod, v_un_com, icms_group, cst, csosn, v_bc from sped.nfe_items order by 1"
        ),
        ["1|00218|3.3333333333|ICMS00|00|NULL|10.00", "2|00219|3.3333333333|ICMSSN101|NULL|101|NULL"]
    );
}

#[test]
fn an_invoice_is_the_same_however_it_was_saved() {
    let db = Db::new();
    let xml = invoice(1, 2, "1.00");
    let body = xml.split_once("?>").unwrap().1;
    let forms = [
        xml.clone().into(),
        format!("\u{feff}\r\n{xml}\r\n").into(),
        latin1(&xml.replace("UTF-8", "ISO-8859-1")),
        xml.replace("><", ">\r\n  <").replace("VENDA", "\n VENDA\n").into(),
        xml.replace("É", "&#xC9;").replace("VENDA", "VE<!-- x --><![CDATA[ND]]>A").into(),
        body.replace('<', "<n:").replace("<n:/", "</n:").replace("xmlns=", "xmlns:n=").into(),
    ];
    db.file("a.zip", zip(forms.into_iter().enumerate().map(|(n, form)| (format!("{n}.xml"), form))));
    db.pghaul("sped load a.zip --json").run().succeeds().counts("invoices", 1).counts("files_unchanged", 5);
}

#[test]
fn an_access_key_is_loaded_once() {
    let db = Db::new();
    db.file("bare.xml", bare_invoice(1, 3, "1.00"));
    db.file("authorized.xml", invoice(1, 2, "1.00"));
    db.file("altered.xml", invoice(1, 2, "9.00"));
    let stored =
        || db.value("select c_stat, v_nf, (select count(*) from sped.nfe_items) from sped.nfe_invoices");
    db.pghaul("sped load bare.xml").run().succeeds();
    assert_eq!(stored(), "NULL|1.00|3");
    db.pghaul("sped load authorized.xml --json").run().succeeds().counts("files_replaced", 1);
    db.pghaul("sped load . --json")
        .run()
        .exits(4)
        .says("authorized.xml has the same access key")
        .counts("files_loaded", 0);
    assert_eq!(stored(), "100|1.00|2");
    db.pghaul("sped load altered.xml --supersede").run().succeeds();
    assert_eq!(stored(), "100|9.00|2");
}

#[test]
fn other_files_are_skipped_and_bad_invoices_refused() {
    let db = Db::new();
    db.file("in/voided.xml", "<inutNFe xmlns='http://www.portalfiscal.inf.br/nfe'/>");
    db.file("in/service.xml", "<NFe xmlns='http://example.com/city'><a/></NFe>");
    db.file("in/letter.xml", event(1, "110110", "135"));
    db.file("in/rejected.xml", event(1, "110111", "501"));
    db.file("in/print.pdf", "%PDF-1.4");
    db.pghaul("sped load in --json").run().succeeds().counts("files_skipped", 5).says("inutNFe: 1");
    db.pghaul("sped load in/print.pdf").run().exits(3).says("no EFD file and no XML");

    let xml = invoice(1, 1, "1.00");
    let faults = [
        (xml[..900].to_owned(), "cut off"),
        (xml.replace("</nfeProc>", ""), "cut off"),
        (xml.replace("?>", "?><!DOCTYPE a [<!ENTITY e 'x'>]>").replace("VENDA", "&e;"), "never expanded"),
        (xml.replace("VENDA", "&e;"), "is not one of XML's own"),
        (xml.replace("<vNF>1.00", "\n<vNF>1,00"), "line 2, column v_nf: \"1,00\" is not a number"),
        (xml.replace("22:30:00-03:00", "22:30:00"), "column dh_emi"),
        (xml.replace("Id=\"NFe0", "Id=\"NFe"), "is not an access key"),
        (xml.replace("<chNFe>0", "<chNFe>1"), "that of another invoice"),
        (xml.repeat(2), "more than one XML document"),
        (xml.replace("VENDA", &"<a>".repeat(200)), "nests deeper"),
        (xml.replace("VENDA", &"x".repeat(5 << 20)), "limit of 4 MB"),
        (invoice(2, 2, "1.00").replace("nItem=\"2\"", "nItem=\"1\""), "duplicate key"),
    ];
    for (index, (text, _)) in faults.iter().enumerate() {
        db.file(&format!("in/bad{index:02}.xml"), text);
    }
    db.file("in/good.xml", invoice(3, 1, "1.00"));
    let outcome = db.pghaul("sped load in").run().exits(4);
    for (index, (_, reason)) in faults.iter().enumerate() {
        let start = format!("refused in/bad{index:02}.xml");
        assert!(
            outcome.stderr.lines().any(|line| line.starts_with(&start) && line.contains(reason)),
            "{reason}\n{outcome}"
        );
    }
    assert_eq!([db.count("sped.nfe_invoices"), db.count("sped.nfe_items")], [1, 1]);
}

#[test]
fn the_check_finds_the_planted_differences_and_no_others() {
    let db = Db::new();
    let paper = booking(9, "00", "5").replace(&key(9), "");
    let bookings = [
        booking(1, "00", "100,00"),
        booking(2, "00", "100,01"),
        booking(3, "00", "100,02"),
        booking(5, "00", "100,00"),
        booking(6, "00", "100,00"),
        booking(7, "02", ""),
        booking(8, "00", "100,00"),
        paper,
    ];
    db.file("in/efd.txt", Efd { records: bookings.to_vec(), ..Efd::new(0, &[]) }.bytes());
    for number in [1, 2, 3, 4, 6, 7] {
        db.file(&format!("in/{number}.xml"), invoice(number, 1, "100.00"));
    }
    for number in [6, 7, 8] {
        db.file(&format!("in/{number}-cancelled.xml"), event(number, "110111", "135"));
    }
    db.pghaul("sped load in").run().succeeds().says("loaded 1 EFD file, 6 invoices, 3 cancellations");
    assert_eq!(
        db.rows("select right(chv_nfe, 1), problem, line, difference from sped.invoice_check order by 1, 2"),
        [
            "3|value_differs|9|0.02",
            "4|not_booked|NULL|NULL",
            "5|no_xml|10|NULL",
            "6|cancelled_but_booked|11|0.00",
            "8|cancelled_but_booked|13|NULL",
            "8|no_xml|13|NULL"
        ]
    );
    assert_eq!(
        db.rows("select distinct x_just, n_prot from sped.nfe_cancellations"),
        ["Erro de digitação|0002"]
    );
}
