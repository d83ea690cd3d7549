//! Who on a list was assigned to which side. The first side holds, whatever id the customer has since.

use std::collections::HashMap;

use db::{Reader, sql};
use domain::offers::control_group::KnownSides;
use domain::offers::template::Template;
use sea_orm::{EntityTrait, QueryFilter};
use uuid::Uuid;

use super::experiments;
use super::tables::experiment;
use super::tables::experiment_customer::{Column, Entity, Model};
use crate::identity::former_ids::Accounts;
use crate::{Result, Txn, Writes};

/// The assignments of some accounts.
pub(crate) struct Assigned {
    /// Theirs, and their former ones.
    pub ids: Vec<String>,
    /// For each account, oldest first.
    rows: HashMap<String, Vec<Model>>,
}

impl Assigned {
    pub async fn read<'i>(sql: &impl Reader, accounts: impl Iterator<Item = &'i str>) -> Result<Self> {
        let accounts = sql::distinct(accounts);
        let merged = Accounts::read_both_ways(sql, &accounts).await?;
        let ids = sql::distinct(accounts.into_iter().chain(merged.former_ids()).map(String::from));
        // The experiment is matched later and not in SQL, so that every plan starts from the customers.
        let mut all = Entity::find().filter(sql::any_of(sql, Column::CustomerId, ids.clone())).all(sql).await?;
        all.sort_by(|this, that| (this.assigned_at, &this.customer_id).cmp(&(that.assigned_at, &that.customer_id)));
        let mut rows = HashMap::<_, Vec<_>>::new();
        for row in all {
            rows.entry(merged.resolve(&row.customer_id).to_owned()).or_default().push(row);
        }
        Ok(Self { ids, rows })
    }

    pub fn first(&self, experiment_id: Uuid, account: &str) -> Option<&Model> {
        self.rows.get(account)?.iter().find(|row| row.experiment_id == experiment_id)
    }
}

/// A template's experiment on a list, as far as some accounts go.
#[derive(Default)]
pub(crate) struct List {
    experiment: Option<experiment::Model>,
    pub sides: KnownSides,
}

impl List {
    pub async fn read<'i>(
        sql: &impl Reader,
        template: &Template,
        accounts: impl Iterator<Item = &'i str>,
    ) -> Result<Self> {
        if template.terms.control_basis_points.is_none() {
            return Ok(Self::default());
        }
        let found = experiments::with_version(sql, template.campaign_id, template.id).await?;
        let Some(experiment) = found.filter(|it| it.is_list) else { return Ok(Self::default()) };
        let assigned = Assigned::read(sql, accounts).await?;
        let side = |account: &String| Some((account.clone(), assigned.first(experiment.id, account)?.is_control));
        Ok(Self { sides: assigned.rows.keys().filter_map(side).collect(), experiment: Some(experiment) })
    }

    /// Adds those who are not on it yet. The template is locked.
    pub async fn add(&self, txn: &Txn, writes: &mut Writes, template: &Template, accounts: Vec<&str>) -> Result<()> {
        let Some(experiment) = &self.experiment else { return Ok(()) };
        let row = |customer_id: &str| Model {
            is_control: template.keeps_from(customer_id),
            customer_id: customer_id.to_owned(),
            experiment_id: experiment.id,
            assigned_at: txn.now(),
        };
        writes
            .insert(sql::distinct(accounts).into_iter().filter(|id| !self.sides.contains_key(*id)).map(row).collect());
        experiments::ask_to_add_up(txn, experiment).await
    }
}
