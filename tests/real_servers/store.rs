//! The store's contract on PostgreSQL.

#[path = "../store/contract/mod.rs"]
mod contract;

use anyhow::Result;
use contract::{Leading, Place};
use msgexchange::config::{Datasource, Settings};
use msgexchange::store::{Database, Postgres};

use crate::fixture::shared;

impl Place for Datasource {
    fn connect(&self) -> Box<dyn Database> {
        Box::new(Postgres::new(self.clone()))
    }
}

fn at(url: &str) -> Result<Datasource> {
    Ok(Settings::load_with(None, [], &[format!("datasources.default.url={url}")])?.datasources.default)
}

fn empty_place() -> Result<Datasource> {
    at(&shared().postgres.fresh_database()?)
}

contract::tests!(empty_place);

#[test]
fn two_schemas_of_one_database_are_two_stores() -> Result<()> {
    let url = shared().postgres.fresh_database()?;
    at(&url)?.connect().run_script("CREATE SCHEMA north; CREATE SCHEMA south")?;
    let in_schema = |name: &str| at(&format!("{url}?options=-csearch_path%3D{name}"));
    let (north, south) = (in_schema("north")?, in_schema("south")?);
    let (mut leads_north, mut leads_south) = (Leading::start(&north, "")?, Leading::start(&south, "")?);
    leads_north.apply_rows(60)?;
    leads_south.apply_rows(20)?;
    assert_eq!((north.count("proc_state")?, south.count("proc_state")?), (60, 20));
    assert_eq!((north.store().migrate()?, at(&url)?.store().schema_versions()?.0), (None, 0));
    leads_north.check_load(&north)?;
    leads_south.check_load(&south)
}
