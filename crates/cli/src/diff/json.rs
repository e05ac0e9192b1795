//! The report for programs.

use record::diff::{Differences, Excuse, Lead, Ranks, Tally};
use record::{Call, Entry, Gap, Lines, Site, Stack};
use serde_json::{Value, json};

use super::{Report, gaps};

impl Report<'_> {
    pub(super) fn json(&self) -> Value {
        let (diff, lines) = (self.diff, &mut Lines::default());
        let cut = |(path, calls): &(std::path::PathBuf, u64)| json!({ "file": path.display().to_string(), "calls": calls });
        json!({
            "agree": diff.lead.is_none(),
            "records": self.names,
            "ranks": diff.ranks,
            "engines": diff.engines,
            "calls": diff.calls,
            "outputs_not_compared": diff.unseen,
            "unmatched": diff.unmatched,
            "reductions_differ": diff.reductions_differ,
            "cut_short": Value::from_iter(diff.cut_short.iter().map(cut)),
            "unused_patterns": self.unused,
            "lead": diff.lead.as_ref().map(|lead| self.lead(lead, lines)),
            "sites": Value::from_iter(self.tallies().map(|tally| site(tally, lines))),
        })
    }

    fn lead(&self, lead: &Lead, lines: &mut Lines) -> Value {
        let gap =
            |Gap { index, values, ulps }| json!({ "index": index, "values": values, "ulps": ulps });
        let [inputs, outputs] = gaps(lead).map(|gaps| Value::from_iter(gaps.into_iter().map(gap)));
        json!({
            "verdict": self.verdict(lead).0,
            "spreads": lead.spreads,
            "rank": lead.rank,
            "calls": lead.calls.each_ref().map(|it| it.as_ref().map(|it| call(it, lines))),
            "differ": differences(&lead.differences),
            "inputs": inputs,
            "outputs": outputs,
        })
    }
}

fn call(Call { entry, operation, stack, position, .. }: &Call, lines: &mut Lines) -> Value {
    json!({
        "number": position + 1,
        "operation": operation.as_str(),
        "count": entry.count,
        "root": (entry.root != Entry::NO_ROOT).then_some(entry.root),
        "communicator": format!("{:016x}", entry.communicator),
        "members": entry.members,
        "stack": frames(stack, lines),
    })
}

fn site(tally: &Tally, lines: &mut Lines) -> Value {
    json!({
        "operation": tally.example.operation.as_str(),
        "reduction": tally.example.operation.is_reduction,
        "differing": tally.calls,
        "calls": tally.out_of,
        "differ": differences(&tally.differences),
        "excuse": tally.excuse.map(|it| if it == Excuse::Ignored { "ignored" } else { "baseline" }),
        "stack": frames(&tally.example.stack, lines),
    })
}

fn frames(stack: &Stack, lines: &mut Lines) -> Value {
    let mut frame = |site @ Site { module, offset, symbol, .. }: &Site| json!({ "module": module, "offset": offset, "function": symbol, "lines": lines.of(site) });
    stack.0.iter().map(|site| frame(site)).collect()
}

fn differences(Differences { only: [a, b], arguments, inputs, outputs }: &Differences) -> Value {
    let list = |ranks: &Ranks| Value::from_iter(ranks.iter());
    json!({
        "arguments": list(arguments),
        "inputs": list(inputs),
        "outputs": list(outputs),
        "only": [list(a), list(b)],
    })
}
