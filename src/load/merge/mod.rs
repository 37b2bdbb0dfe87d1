//! Applies only the differences between an input and a table.

use super::Run;
use crate::model::{Error, Result};
use crate::pg::connect::Server;
use crate::plan::Plan;

/// Also serves `--dry-run`.
pub async fn load(_run: &Run, _server: &Server, _plan: &Plan) -> Result<()> {
    Err(Error::refused("this way of loading is not available yet"))
}
