//! Every location in an R-tree of points on the unit sphere.
//!
//! The straight line between two such points grows with their distance by great circle. So the nearest by one is the nearest
//! by the other, and neither the poles nor the 180th meridian is a special case.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::ops::Bound;
use std::sync::Arc;

use domain::discovery::location::Location;
use domain::id::LocationId;
use rstar::primitives::GeomWithData;
use rstar::{AABB, PointDistance, RStarInsertionStrategy, RTree, RTreeNode, RTreeParams};

/// The mean radius.
const EARTH_RADIUS_M: f64 = 6_371_008.8;
/// No text of a location has a control character.
const SEPARATOR: &str = "\n";

type Point = [f64; 3];
/// The category is beside the point, so that passing a location over reads no other memory.
type Leaf = GeomWithData<Point, (CategoryKey, Arc<Place>)>;

pub struct Shop {
    pub id: String,
    pub name: String,
}

/// A location in as little memory as it can take.
pub struct Place {
    pub id: LocationId,
    pub shop: Arc<Shop>,
    pub latitude: f64,
    pub longitude: f64,
    texts: Box<str>,
}

impl Place {
    pub fn new(location: Location, shop: Arc<Shop>) -> Self {
        let Location { id, name, category, address, latitude, longitude, .. } = location;
        let texts = [name, category, address.unwrap_or_default()].join(SEPARATOR).into();
        Self { id, shop, latitude, longitude, texts }
    }

    /// The name, the category and the address, which may be empty.
    pub fn texts(&self) -> [&str; 3] {
        let mut texts = self.texts.split(SEPARATOR);
        [(); 3].map(|()| texts.next().unwrap_or_default())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct CategoryKey(u64);

impl CategoryKey {
    pub fn of(category: &str) -> Self {
        Self(xxhash_rust::xxh3::xxh3_64(category.to_lowercase().as_bytes()))
    }
}

/// Where a location comes in the results. The id decides between two that are equally far.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    /// The bits of the squared straight line, which are in the same order as the numbers.
    pub remoteness: u64,
    pub id: LocationId,
}

impl Rank {
    pub fn distance_m(self) -> f64 {
        2.0 * EARTH_RADIUS_M * (f64::from_bits(self.remoteness).sqrt() / 2.0).asin()
    }
}

#[derive(Clone, Copy)]
pub struct Search {
    pub latitude: f64,
    pub longitude: f64,
    pub radius_m: f64,
    pub category: Option<CategoryKey>,
    pub after: Option<Rank>,
}

/// Wider than the library's, which would take more memory and more steps.
struct WideNodes;

impl RTreeParams for WideNodes {
    const MIN_SIZE: usize = 6;
    const MAX_SIZE: usize = 16;
    const REINSERTION_COUNT: usize = 4;
    type DefaultInsertionStrategy = RStarInsertionStrategy;
}

pub struct Index {
    tree: RTree<Leaf, WideNodes>,
    by_id: BTreeMap<LocationId, Arc<Place>>,
}

impl Index {
    pub fn new(places: Vec<Arc<Place>>) -> Self {
        let tree = RTree::bulk_load_with_params(places.iter().cloned().map(leaf_of).collect());
        Self { tree, by_id: places.into_iter().map(|place| (place.id, place)).collect() }
    }

    pub fn len(&self) -> usize {
        self.by_id.len()
    }

    pub fn oldest(&self) -> Option<&Arc<Place>> {
        self.by_id.values().next()
    }

    pub fn find(&self, id: LocationId) -> Option<Arc<Place>> {
        self.by_id.get(&id).cloned()
    }

    /// Those that are wanted among the next `count` by id and, unless there were fewer, the last that was looked at.
    pub fn matching(
        &self,
        after: Option<LocationId>,
        count: usize,
        is_wanted: impl Fn(&Place) -> bool,
    ) -> (Vec<Arc<Place>>, Option<LocationId>) {
        let rest = self.by_id.range((after.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded));
        let next = Vec::from_iter(rest.take(count).map(|(_, place)| place));
        let last = next.get(count - 1).map(|place| place.id);
        (next.into_iter().filter(|place| is_wanted(place)).cloned().collect(), last)
    }

    /// It must not be in the index.
    pub fn insert(&mut self, place: Arc<Place>) {
        self.by_id.insert(place.id, place.clone());
        self.tree.insert(leaf_of(place));
    }

    pub fn remove(&mut self, id: LocationId) {
        if let Some(place) = self.by_id.remove(&id) {
            self.tree.remove(&leaf_of(place));
        }
    }

    /// The first `count` results. The library's own search can neither begin at a cursor nor put ties in order.
    pub fn nearest(&self, search: Search, count: usize) -> Vec<(Rank, Arc<Place>)> {
        let centre = point_at(search.latitude, search.longitude);
        let mut reach = (2.0 * (search.radius_m / EARTH_RADIUS_M / 2.0).sin()).powi(2).to_bits();
        let passed = search.after.map_or(0, |rank| rank.remoteness);
        // Both heaps hold positions in a list, since nodes and places have no order of their own.
        let (mut nodes, mut nearest_node) = (vec![self.tree.root()], BinaryHeap::from([Reverse((0, 0))]));
        let (mut places, mut furthest_place) = (Vec::new(), BinaryHeap::with_capacity(count + 1));

        while let Some(Reverse((_, node))) = nearest_node.pop().filter(|Reverse((least, _))| *least <= reach) {
            for child in nodes[node].children() {
                match child {
                    RTreeNode::Parent(parent) => {
                        let (least, most) = remoteness_range(&parent.envelope(), centre);
                        if least <= reach && most >= passed {
                            nearest_node.push(Reverse((least, nodes.len())));
                            nodes.push(parent);
                        }
                    }
                    RTreeNode::Leaf(leaf) => {
                        let ((category, place), remoteness) = (&leaf.data, remoteness(*leaf.geom(), centre));
                        if remoteness > reach || search.category.is_some_and(|wanted| wanted != *category) {
                            continue;
                        }
                        let rank = Rank { remoteness, id: place.id };
                        if Some(rank) > search.after {
                            furthest_place.push((rank, places.len()));
                            places.push(place);
                        }
                        if furthest_place.len() > count {
                            furthest_place.pop();
                            reach = furthest_place.peek().map_or(0, |(rank, _)| rank.remoteness);
                        }
                    }
                }
            }
        }
        furthest_place.into_sorted_vec().into_iter().map(|(rank, place)| (rank, places[place].clone())).collect()
    }
}

impl PartialEq for Place {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

fn leaf_of(place: Arc<Place>) -> Leaf {
    Leaf::new(point_at(place.latitude, place.longitude), (CategoryKey::of(place.texts()[1]), place))
}

fn point_at(latitude: f64, longitude: f64) -> Point {
    let ((up, out), (east, ahead)) = (latitude.to_radians().sin_cos(), longitude.to_radians().sin_cos());
    [out * ahead, out * east, up]
}

fn remoteness(point: Point, centre: Point) -> u64 {
    point.distance_2(&centre).to_bits()
}

/// Of the nearest and the furthest point of a box. They go through the same arithmetic as a location's, so rounding cannot
/// put a location outside its box's range.
fn remoteness_range(bounds: &AABB<Point>, centre: Point) -> (u64, u64) {
    let (low, high) = (bounds.lower(), bounds.upper());
    let nearest = [0, 1, 2].map(|axis| centre[axis].max(low[axis]).min(high[axis]));
    let furthest =
        [0, 1, 2].map(|axis| if centre[axis] - low[axis] > high[axis] - centre[axis] { low[axis] } else { high[axis] });
    (remoteness(nearest, centre), remoteness(furthest, centre))
}

#[cfg(test)]
#[path = "index_tests.rs"]
mod tests;
