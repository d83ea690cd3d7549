//! Where a shop is.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};

use crate::id::LocationId;
use crate::input::{Category, Name, given};

/// Declares an angle in degrees that goes as far as the limit either way.
macro_rules! degrees {
    ($name:ident, $limit:literal) => {
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(try_from = "f64")]
        pub struct $name(f64);

        impl $name {
            pub fn get(self) -> f64 {
                self.0
            }
        }

        impl TryFrom<f64> for $name {
            type Error = &'static str;

            fn try_from(degrees: f64) -> Result<Self, Self::Error> {
                let refusal = concat!("must be a number of degrees from -", $limit, " to ", $limit);
                (degrees.abs() <= f64::from($limit)).then_some(Self(degrees)).ok_or(refusal)
            }
        }

        impl ToSchema for $name {}

        impl utoipa::PartialSchema for $name {
            fn schema() -> RefOr<Schema> {
                ObjectBuilder::new().schema_type(Type::Number).minimum(Some(-$limit)).maximum(Some($limit)).into()
            }
        }
    };
}

degrees!(Latitude, 90);
degrees!(Longitude, 180);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Location {
    #[schema(value_type = Uuid)]
    pub id: LocationId,
    pub shop_id: String,
    pub name: String,
    pub category: String,
    pub latitude: f64,
    pub longitude: f64,
    pub address: Option<String>,
    pub created_at: DateTime<Utc>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewLocation {
    pub name: Name,
    pub category: Category,
    pub latitude: Latitude,
    pub longitude: Longitude,
    pub address: Option<Name>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LocationPatch {
    #[serde(deserialize_with = "given")]
    #[schema(nullable = false)]
    pub name: Option<Name>,
    #[serde(deserialize_with = "given")]
    #[schema(nullable = false)]
    pub category: Option<Category>,
    #[serde(deserialize_with = "given")]
    #[schema(nullable = false)]
    pub latitude: Option<Latitude>,
    #[serde(deserialize_with = "given")]
    #[schema(nullable = false)]
    pub longitude: Option<Longitude>,
    /// Null takes the address away.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<Name>)]
    pub address: Option<Option<Name>>,
}

impl Location {
    pub fn new(id: LocationId, shop_id: &str, given: NewLocation, now: DateTime<Utc>) -> Self {
        Self {
            id,
            shop_id: shop_id.to_owned(),
            name: given.name.into(),
            category: given.category.into(),
            latitude: given.latitude.get(),
            longitude: given.longitude.get(),
            address: given.address.map(String::from),
            created_at: now,
        }
    }

    pub fn patched(self, patch: LocationPatch) -> Self {
        Self {
            name: patch.name.map_or(self.name, String::from),
            category: patch.category.map_or(self.category, String::from),
            latitude: patch.latitude.map_or(self.latitude, Latitude::get),
            longitude: patch.longitude.map_or(self.longitude, Longitude::get),
            address: patch.address.map_or(self.address, |address| address.map(String::from)),
            ..self
        }
    }
}
