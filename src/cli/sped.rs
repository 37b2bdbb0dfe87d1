use super::{Context, Report};
use crate::model::Error;

#[derive(clap::Args)]
pub struct Arguments {}

pub async fn run(_arguments: Arguments, _context: Context) -> Report {
    Report::failed(Error::refused("this command is not available yet"))
}
