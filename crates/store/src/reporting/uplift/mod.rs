//! Both sides of each experiment: noting their orders, adding them up, and reading the result.

mod orders;

use db::{Reader, sql};
use domain::id::TemplateId;
use domain::offers::template::Template;
use domain::reporting::uplift::{Side, Sides, Sums, Uplift};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};

pub(crate) use self::orders::{assignments_of, rename_customers};
pub use self::orders::{follow, has_any};
use crate::offers::experiments;
use crate::offers::tables::experiment::{Column, Entity};
use crate::{Database, Error, Result, Txn};

const ASSIGNED: &str = "SELECT is_control, CAST(count(*) AS double precision) FROM experiment_customers WHERE experiment_id = $1 GROUP BY is_control";
const DISCOUNT: &str =
    "SELECT CAST(coalesce(sum(discount), 0) AS bigint) FROM experiment_orders WHERE experiment_id = $1";

/// It reads every row of the experiment, and so takes no lock.
pub async fn add_up(sql: &impl Reader, id: TemplateId) -> Result<Sides> {
    let experiment = Entity::find_by_id(id.0).one(sql).await?.ok_or(Error::NotFound("control_group"))?;
    let mut sides = [Side { assigned: experiment.is_list.then_some(0.0), ..Side::default() }; 2];
    let buyers: Vec<(bool, f64, f64, f64, f64, f64)> =
        sql::rows(sql, include_str!("buyers.sql"), [id.0.into()]).await?;
    for (is_control, buyers, orders, squared_orders, revenue, squared_revenue) in buyers {
        let side = &mut sides[usize::from(is_control)];
        (side.buyers, side.orders) = (buyers, Sums { total: orders, of_squares: squared_orders });
        side.revenue = Sums { total: revenue, of_squares: squared_revenue };
    }
    for (is_control, customers) in sql::rows::<(bool, f64)>(sql, ASSIGNED, [id.0.into()]).await? {
        sides[usize::from(is_control)].assigned = Some(customers);
    }
    let discount = sql::rows::<(i64,)>(sql, DISCOUNT, [id.0.into()]).await?.pop().map_or(0, |(sum,)| sum);
    Ok(Sides { treated: sides[0], control: sides[1], discount })
}

pub async fn save(txn: &Txn, id: TemplateId, sides: &Sides) -> Result<()> {
    let own = Entity::update_many().filter(Column::Id.eq(id.0)).col_expr(Column::AddedUpAt, Expr::val(txn.now()));
    own.col_expr(Column::Figures, Expr::val(serde_json::to_string(sides)?)).exec(txn).await?;
    Ok(())
}

/// `None` unless it is published with a control group.
pub async fn of_template(db: &Database, template: &Template) -> Result<Option<Uplift>> {
    let Some(experiment) = experiments::with_version(db, template.campaign_id, template.id).await? else {
        return Ok(None);
    };
    let empty = Side { assigned: experiment.is_list.then_some(0.0), ..Side::default() };
    let sides = experiment
        .figures
        .as_deref()
        .map_or(Ok(Sides { treated: empty, control: empty, discount: 0 }), serde_json::from_str)?;
    Ok(Some(Uplift {
        is_provisional: db.now() < experiment.ends_at,
        as_of: experiment.added_up_at,
        currency: experiment.currency,
        ..sides.uplift(experiment.basis_points)
    }))
}
