//! When a vector is short: so short that messages cost more than bytes.

use super::{Schedule, exchange};
use crate::topology::Ring;

/// Adding a byte that has arrived, relative to moving it.
const ADDITION: f64 = 0.25;

/// Times to reduce a vector, in units of the time that it takes to move a byte.
struct Costs {
    /// Exchanging it whole along every ring.
    exchange: f64,
    /// Scattering it along the first ring, then going on in the cheaper way.
    scatter: f64,
}

impl Schedule<'_> {
    /// Whether `count` elements had better travel whole along `rings` than be cut into chunks.
    pub(super) fn is_short(&self, rings: &[Ring], count: usize) -> bool {
        let costs = self.costs(rings, count * self.element_bytes);
        costs.exchange <= costs.scatter
    }

    fn costs(&self, rings: &[Ring], bytes: usize) -> Costs {
        let Some((ring, inner)) = rings.split_first() else {
            return Costs { exchange: 0.0, scatter: 0.0 };
        };
        let exchange = |ring: &Ring| {
            if (ring.size + 1).saturating_mul(bytes) > self.topology.window_bytes {
                return f64::INFINITY;
            }
            let messages = exchange::steps(ring) * ring.costs.message_bytes;
            messages as f64 + ((ring.size - 1) * bytes) as f64 * (1.0 + ADDITION)
        };
        let chunk = bytes.div_ceil(ring.size);
        let step = (2 * ring.costs.message_bytes) as f64 + chunk as f64 * (2.0 + ADDITION);
        let within = self.costs(inner, chunk);
        Costs {
            exchange: rings.iter().map(exchange).sum(),
            scatter: (ring.size - 1) as f64 * step + within.exchange.min(within.scatter),
        }
    }
}
