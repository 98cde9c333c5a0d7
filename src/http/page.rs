//! Lists, a page at a time. A cursor is the last item's key, so it stays good while the list changes.

use std::fmt::{self, Display};
use std::num::NonZeroUsize;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fault::{Answer, Fault};

const USUAL_LIMIT: usize = 100;
const HIGHEST_LIMIT: usize = 10_000;

/// One page of a list.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "PageOf{T}")]
pub struct Page<T> {
    /// The items.
    pub items: Vec<T>,
    /// What to give as `after` for the next page. Null on the last.
    pub next: Option<String>,
}

impl<T> Page<T> {
    pub fn map<U>(self, show: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(show).collect(), next: self.next }
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Paging {
    /// The `next` of the page before.
    after: Option<String>,
    /// The most items: 100 unless given. A page may hold fewer and still have a `next`.
    limit: Option<NonZeroUsize>,
}

impl Paging {
    /// For lists of large items.
    pub fn at_most(self, limit: usize) -> Self {
        Self { limit: NonZeroUsize::new(self.limit().min(limit)), ..self }
    }

    fn limit(&self) -> usize {
        self.limit.map_or(USUAL_LIMIT, NonZeroUsize::get).min(HIGHEST_LIMIT)
    }

    /// How many items to fetch: one more than a page, which shows that there is another.
    pub fn wanted(&self) -> usize {
        self.limit() + 1
    }

    pub fn after<K: FromStr>(&self) -> Answer<Option<K>> {
        let unreadable = |_| Fault::unreadable("`after` is not a cursor of this list; give the `next` of a page");
        self.after.as_deref().map(str::parse).transpose().map_err(unreadable)
    }

    /// The page, from items that follow the cursor and are in the list's order.
    pub fn cut<T, K: Display>(&self, items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Page<T> {
        let mut items = items.into_iter();
        let page: Vec<_> = items.by_ref().take(self.limit()).collect();
        Page { next: items.next().and(page.last()).map(|last| key(last).to_string()), items: page }
    }

    /// The page, from all items in the order of their keys.
    pub fn of_sorted<T, K>(&self, items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Answer<Page<T>>
    where
        K: Ord + Display + FromStr,
    {
        let after = self.after::<K>()?;
        Ok(self.cut(items.into_iter().skip_while(|item| after.as_ref().is_some_and(|after| key(item) <= *after)), &key))
    }

    /// The page, from all items in any order.
    pub fn of<T, K: Ord + Display + FromStr>(&self, mut items: Vec<T>, key: impl Fn(&T) -> K) -> Answer<Page<T>> {
        items.sort_by_cached_key(&key);
        self.of_sorted(items, key)
    }
}

/// A key in two parts, of which the first holds no `~`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Pair<A, B>(pub A, pub B);

impl<A: Display, B: Display> Display for Pair<A, B> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}~{}", self.0, self.1)
    }
}

impl<A: FromStr, B: FromStr> FromStr for Pair<A, B> {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (first, second) = text.split_once('~').ok_or(())?;
        Ok(Self(first.parse().map_err(drop)?, second.parse().map_err(drop)?))
    }
}
