//! Which element goes to which column.

use self::Source::Element;
use crate::sped::table::Kind::{self, Date, Integer, Number, Text, Timestamp};

/// An element that holds wanted ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    /// Above the root.
    Top,
    NfeProc,
    Nfe,
    InfNfe,
    Ide,
    Party,
    Address,
    Det,
    Prod,
    Imposto,
    Icms,
    /// `ICMS00`, `ICMSSN101` and the like.
    IcmsCase,
    Total,
    IcmsTot,
    ProtNfe,
    InfProt,
    EventProc,
    Event,
    InfEvent,
    DetEvent,
    Receipt,
    InfReceipt,
    Other,
}

impl Group {
    pub fn child(self, name: &str) -> Self {
        match (self, name) {
            (Self::Top, "nfeProc") => Self::NfeProc,
            (Self::Top | Self::NfeProc, "NFe") => Self::Nfe,
            (Self::Nfe, "infNFe") => Self::InfNfe,
            (Self::InfNfe, "ide") => Self::Ide,
            (Self::InfNfe, "emit" | "dest") => Self::Party,
            (Self::Party, "enderEmit" | "enderDest") => Self::Address,
            (Self::InfNfe, "det") => Self::Det,
            (Self::Det, "prod") => Self::Prod,
            (Self::Det, "imposto") => Self::Imposto,
            (Self::Imposto, "ICMS") => Self::Icms,
            (Self::Icms, _) => Self::IcmsCase,
            (Self::InfNfe, "total") => Self::Total,
            (Self::Total, "ICMSTot") => Self::IcmsTot,
            (Self::NfeProc, "protNFe") => Self::ProtNfe,
            (Self::ProtNfe, "infProt") => Self::InfProt,
            (Self::Top, "procEventoNFe") => Self::EventProc,
            (Self::EventProc, "evento") => Self::Event,
            (Self::Event, "infEvento") => Self::InfEvent,
            (Self::InfEvent, "detEvento") => Self::DetEvent,
            (Self::EventProc, "retEvento") => Self::Receipt,
            (Self::Receipt, "infEvento") => Self::InfReceipt,
            _ => Self::Other,
        }
    }

    /// The table that takes the values of its children.
    pub fn table(self) -> Option<Table> {
        match self {
            Self::Ide | Self::IcmsTot | Self::InfProt => Some(Table::Invoices),
            Self::Party | Self::Address => Some(Table::Parties),
            Self::Prod | Self::IcmsCase => Some(Table::Items),
            Self::InfEvent | Self::DetEvent | Self::InfReceipt => Some(Table::Cancellations),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    Invoices,
    Parties,
    Items,
    Cancellations,
}

impl Table {
    pub const ALL: [Self; 4] = [Self::Invoices, Self::Parties, Self::Items, Self::Cancellations];

    pub fn name(self) -> &'static str {
        ["nfe_invoices", "nfe_parties", "nfe_items", "nfe_cancellations"][self as usize]
    }

    pub fn columns(self) -> &'static [Column] {
        [INVOICES, PARTIES, ITEMS, CANCELLATIONS][self as usize]
    }
}

/// Where a column's value comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source<'a> {
    Element(Group, &'a str),
    Key,
    FileName,
    Hash,
    IssueDay,
    Role,
    ItemNumber,
    IcmsCase,
}

pub type Column = (&'static str, Kind, Source<'static>);

const INVOICES: &[Column] = &[
    ("chv_nfe", Text, Source::Key),
    ("file_name", Text, Source::FileName),
    ("hash", Text, Source::Hash),
    ("nat_op", Text, Element(Group::Ide, "natOp")),
    ("mod", Text, Element(Group::Ide, "mod")),
    ("serie", Text, Element(Group::Ide, "serie")),
    ("n_nf", Text, Element(Group::Ide, "nNF")),
    ("dh_emi", Timestamp, Element(Group::Ide, "dhEmi")),
    ("d_emi", Date, Source::IssueDay),
    ("tp_nf", Text, Element(Group::Ide, "tpNF")),
    ("fin_nfe", Text, Element(Group::Ide, "finNFe")),
    ("tp_amb", Text, Element(Group::Ide, "tpAmb")),
    ("v_bc", Number, Element(Group::IcmsTot, "vBC")),
    ("v_icms", Number, Element(Group::IcmsTot, "vICMS")),
    ("v_prod", Number, Element(Group::IcmsTot, "vProd")),
    ("v_frete", Number, Element(Group::IcmsTot, "vFrete")),
    ("v_desc", Number, Element(Group::IcmsTot, "vDesc")),
    ("v_ipi", Number, Element(Group::IcmsTot, "vIPI")),
    ("v_nf", Number, Element(Group::IcmsTot, "vNF")),
    ("c_stat", Text, Element(Group::InfProt, "cStat")),
    ("n_prot", Text, Element(Group::InfProt, "nProt")),
    ("dh_recbto", Timestamp, Element(Group::InfProt, "dhRecbto")),
];

const PARTIES: &[Column] = &[
    ("chv_nfe", Text, Source::Key),
    ("role", Text, Source::Role),
    ("cnpj", Text, Element(Group::Party, "CNPJ")),
    ("cpf", Text, Element(Group::Party, "CPF")),
    ("id_estrangeiro", Text, Element(Group::Party, "idEstrangeiro")),
    ("x_nome", Text, Element(Group::Party, "xNome")),
    ("ie", Text, Element(Group::Party, "IE")),
    ("x_lgr", Text, Element(Group::Address, "xLgr")),
    ("nro", Text, Element(Group::Address, "nro")),
    ("x_bairro", Text, Element(Group::Address, "xBairro")),
    ("c_mun", Text, Element(Group::Address, "cMun")),
    ("x_mun", Text, Element(Group::Address, "xMun")),
    ("uf", Text, Element(Group::Address, "UF")),
    ("cep", Text, Element(Group::Address, "CEP")),
];

const ITEMS: &[Column] = &[
    ("chv_nfe", Text, Source::Key),
    ("n_item", Integer, Source::ItemNumber),
    ("c_prod", Text, Element(Group::Prod, "cProd")),
    ("c_ean", Text, Element(Group::Prod, "cEAN")),
    ("x_prod", Text, Element(Group::Prod, "xProd")),
    ("ncm", Text, Element(Group::Prod, "NCM")),
    ("cfop", Text, Element(Group::Prod, "CFOP")),
    ("u_com", Text, Element(Group::Prod, "uCom")),
    ("q_com", Number, Element(Group::Prod, "qCom")),
    ("v_un_com", Number, Element(Group::Prod, "vUnCom")),
    ("v_prod", Number, Element(Group::Prod, "vProd")),
    ("v_desc", Number, Element(Group::Prod, "vDesc")),
    ("icms_group", Text, Source::IcmsCase),
    ("orig", Text, Element(Group::IcmsCase, "orig")),
    ("cst", Text, Element(Group::IcmsCase, "CST")),
    ("csosn", Text, Element(Group::IcmsCase, "CSOSN")),
    ("v_bc", Number, Element(Group::IcmsCase, "vBC")),
    ("p_icms", Number, Element(Group::IcmsCase, "pICMS")),
    ("v_icms", Number, Element(Group::IcmsCase, "vICMS")),
];

const CANCELLATIONS: &[Column] = &[
    ("chv_nfe", Text, Element(Group::InfEvent, "chNFe")),
    ("file_name", Text, Source::FileName),
    ("hash", Text, Source::Hash),
    ("tp_evento", Text, Element(Group::InfEvent, "tpEvento")),
    ("dh_evento", Timestamp, Element(Group::InfEvent, "dhEvento")),
    ("x_just", Text, Element(Group::DetEvent, "xJust")),
    ("c_stat", Text, Element(Group::InfReceipt, "cStat")),
    ("n_prot", Text, Element(Group::InfReceipt, "nProt")),
    ("dh_reg_evento", Timestamp, Element(Group::InfReceipt, "dhRegEvento")),
];
