//! Which namespace prefixes stand for the message's own vocabulary, which is that of its root.

use twox_hash::XxHash3_64;

use super::limits;
use crate::Text;

/// A name's prefix, which may be empty, and the rest.
pub(super) fn split_prefix(name: &str) -> (&str, &str) {
    let colon = name.bytes().position(|byte| byte == b':').filter(|colon| colon + 1 < name.len());
    colon.map_or(("", name), |colon| (&name[..colon], &name[colon + 1..]))
}

#[derive(Default)]
pub(super) struct Namespaces {
    /// The prefixes in scope, innermost last, each with the depth of its element and a hash of its namespace.
    declared: Vec<(Text, usize, u64)>,
    root: (Text, Option<u64>),
}

impl Namespaces {
    pub fn declare(&mut self, prefix: &str, depth: usize, namespace: &str) -> Result<(), String> {
        if self.declared.len() == limits::MEMBERS {
            return Err(format!("more than {} namespaces are declared", limits::MEMBERS));
        }
        self.declared.push((prefix.into(), depth, XxHash3_64::oneshot(namespace.as_bytes())));
        Ok(())
    }

    /// Forgets what an element that has ended declared.
    pub fn leave(&mut self, depth: usize) {
        while self.declared.pop_if(|(_, declared_at, _)| *declared_at >= depth).is_some() {}
    }

    pub fn set_root(&mut self, prefix: &str) {
        self.root = (prefix.into(), self.resolve(prefix));
    }

    /// A name without its prefix, unless that is another vocabulary's.
    pub fn own<'a>(&self, name: &'a str) -> Option<&'a str> {
        let ((prefix, local), (root_prefix, root)) = (split_prefix(name), &self.root);
        (prefix.is_empty() || prefix == root_prefix || (root.is_some() && self.resolve(prefix) == *root))
            .then_some(local)
    }

    fn resolve(&self, prefix: &str) -> Option<u64> {
        self.declared.iter().rfind(|(declared, ..)| declared == prefix).map(|(.., namespace)| *namespace)
    }
}
