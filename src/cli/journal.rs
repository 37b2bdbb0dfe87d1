use super::{Context, Report};
use crate::model::Error;

#[derive(clap::Args)]
pub struct StatusArguments {}

#[derive(clap::Args)]
pub struct RecoverArguments {}

pub async fn status(_arguments: StatusArguments, _context: Context) -> Report {
    Report::failed(Error::refused("this command is not available yet"))
}

pub async fn recover(_arguments: RecoverArguments, _context: Context) -> Report {
    Report::failed(Error::refused("this command is not available yet"))
}
