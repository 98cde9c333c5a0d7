//! `decode`: XML to typed messages. It keeps no state, and a failure is a value.
//!
//! It runs on the workers that are not home. Where there are none, a source may do it ahead, on its own thread.

use std::sync::Arc;

use msgx_domain::input::Input;
use msgx_domain::intake::Waiting;
use msgx_domain::outcome::Flag;
use msgx_domain::rules::Rules;
use msgx_domain::sis::{Decoded, decode};
use msgx_domain::time::Micros;
use serde::{Deserialize, Serialize};
use timely::container::CapacityContainerBuilder;
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::{Exchange, Operator};

use crate::sequence::Arrival;
use crate::topology::Placement;
use crate::{Batch, Flow};

/// An input, with its message if that is decoded already.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fed {
    /// The input.
    pub input: Input,
    decoded: Option<Decoded>,
}

impl Fed {
    /// Decodes its message now. `rules` must be those of the dataflow that it is for.
    pub fn decode_ahead(&mut self, rules: &Rules) {
        if let Input::Row(row) | Input::Late(row) = &self.input {
            self.decoded = Some(decode(&row.payload, rules));
        }
    }
}

impl From<Input> for Fed {
    fn from(input: Input) -> Self {
        Self { input, decoded: None }
    }
}

/// Inputs that travel and are decoded together.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Page {
    /// How many places after the home worker it is decoded.
    pub turn: u64,
    /// Sent along, so that other processes need no settings.
    pub rules: Arc<Rules>,
    pub inputs: Vec<(Micros, Fed)>,
}

pub(crate) trait Decode<'scope> {
    /// Decodes each page on its own worker, and brings the results home in any order.
    fn decode(self, placement: Placement) -> Flow<'scope, Batch<Arrival>>;
}

impl<'scope> Decode<'scope> for Flow<'scope, Page> {
    fn decode(self, placement: Placement) -> Flow<'scope, Batch<Arrival>> {
        let pages = self.exchange(move |page| placement.home + page.turn);
        let decoded = pages.unary::<CapacityContainerBuilder<Vec<_>>, _, _, _>(Pipeline, "Decode", |_, _| {
            |input, output| {
                input.for_each(|time, pages| output.session(&time).give_iterator(pages.drain(..).map(decode_page)))
            }
        });
        decoded.exchange(move |_| placement.home)
    }
}

fn decode_page(Page { rules, inputs, .. }: Page) -> Batch<Arrival> {
    let arrival = |at, Fed { input, decoded }| {
        let (row, flag) = match input {
            Input::Row(row) => (row, None),
            Input::Late(row) => (row, Some(Flag::Late)),
            other => return Arrival::Other(other),
        };
        let decoded = decoded.unwrap_or_else(|| decode(&row.payload, &rules));
        Arrival::Row(Box::new((Waiting { row, read_at: at, flag }, decoded)))
    };
    inputs.into_iter().map(|(at, fed)| (at.into(), arrival(at, fed))).collect()
}
