//! Turns a `Switch` into a search.
//!
//! The cases are sorted, and neighbours with one target become ranges. Dense runs of ranges become jump tables,
//! and runs that span less than a word and have few targets become bit tests. A binary search, balanced by
//! weight, narrows these *clusters* down to a few, which are tested in turn, the heaviest first. The bounds that
//! the search has proved make some range checks needless, as does a default that is unreachable.

use super::Context;
use crate::ir::{Block, Edge, Editor, Function, FunctionFlags, Inst, IntCond, Op, Type, Value};
use crate::support::{Span, sort_by_number};

const MIN_TABLE_RANGES: usize = 4;
/// The least share of a table's entries that must be cases, in percent; and in a function that is to be small.
const MIN_DENSITY: u128 = 10;
const MIN_DENSITY_WHEN_SMALL: u128 = 40;
/// For bit tests with one, two and three targets: how many comparisons they must replace.
const MIN_COMPARISONS: [usize; 3] = [3, 5, 6];
const MAX_TESTS_IN_TURN: usize = 3;
/// The weight of a case that has none, large enough to be shared out among several edges.
const EVEN_WEIGHT: u64 = 256;

/// The values `low..=high`, which all lead to one block.
#[derive(Clone, Copy)]
struct Range {
    low: i64,
    high: i64,
    to: Block,
    weight: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    Compare,
    Table,
    Bits,
}

#[derive(Clone, Copy)]
struct Cluster {
    method: Method,
    ranges: Span,
    weight: u64,
    /// The weight of all earlier clusters.
    before: u64,
}

/// A block yet to be filled, which chooses among `clusters` for a value known to be in `low..=high`.
#[derive(Clone, Copy)]
struct Search {
    block: Block,
    clusters: Span,
    low: i64,
    high: i64,
    default_weight: u64,
}

#[derive(Default)]
pub struct Switches {
    ranges: Vec<Range>,
    /// Dense runs of `ranges`, each with its number of cases.
    runs: Vec<(Span, u64)>,
    clusters: Vec<Cluster>,
    pending: Vec<Search>,
    table: Vec<Edge>,
    subject: Value,
    /// [`Block::NONE`] if the default is unreachable.
    default: Block,
    word: Type,
    /// How far weights are shifted right, so that their sum fits an edge.
    weight_shift: u32,
}

impl Switches {
    pub(super) fn lower(&mut self, context: Context, function: &mut Function, block: Block) {
        let edges = function[block].successors;
        let default = function.edges[edges.start as usize];
        let mut editor = Editor::new(function);
        let switch = editor.reopen(block);
        editor.function.adjust_uses(&switch, -1);
        let ty = editor.function.ty(switch.input());
        if ty.bits() > 64 {
            return compare_each(&mut editor, &switch, edges);
        }
        // Narrow values are zero-extended once, rather than at each comparison.
        let held = if ty.bits() <= 32 { Type::I32 } else { Type::I64 };
        let (low, high) = bounds(editor.function, switch.input(), held);
        let never_defaults =
            editor.function.insts_of(default.to).first().map(|&first| editor.function[first].op)
                == Some(Op::Unreachable);
        self.word = context.word();
        self.default = if never_defaults { Block::NONE } else { default.to };
        let default_weight = self.collect_ranges(editor.function, &switch, edges, held, low..=high);
        if self.ranges.is_empty() {
            return editor.jump(default.to);
        }
        self.subject = editor.resize(switch.input(), held, false);
        self.find_clusters(context.flags);
        let total = self.weight_of(Span::new(0, self.clusters.len())) + default_weight;
        self.weight_shift = (u64::BITS - total.leading_zeros()).saturating_sub(u32::BITS - 1);
        let clusters = Span::new(0, self.clusters.len());
        self.search(&mut editor, Search { block, clusters, low, high, default_weight });
        while let Some(search) = self.pending.pop() {
            editor.begin(search.block);
            self.search(&mut editor, search);
        }
    }

    /// Fills `ranges`, and returns the weight of the default.
    fn collect_ranges(
        &mut self,
        function: &Function,
        switch: &Inst,
        edges: Span,
        held: Type,
        possible: std::ops::RangeInclusive<i64>,
    ) -> u64 {
        let weight_of = |edge: &Edge| if edge.weight == 0 { EVEN_WEIGHT } else { u64::from(edge.weight) };
        let edges = &function.edges[edges.range()];
        let mut default_weight = if self.default == Block::NONE { 0 } else { weight_of(&edges[0]) };
        self.ranges.clear();
        for (&case, edge) in function.list(switch).iter().zip(&edges[1..]) {
            let value = held.signed(function[case].bits());
            if edge.to == edges[0].to {
                default_weight += weight_of(edge);
            } else if possible.contains(&value) {
                self.ranges.push(Range { low: value, high: value, to: edge.to, weight: weight_of(edge) });
            }
        }
        sort_by_number(&mut self.ranges, |range| range.low.abs_diff(i64::MIN));
        self.ranges.dedup_by(|next, range| {
            let joins = next.to == range.to && next.low - 1 == range.high;
            if joins {
                range.high = next.high;
                range.weight += next.weight;
            }
            joins
        });
        default_weight
    }

    fn find_clusters(&mut self, flags: FunctionFlags) {
        let density = if flags.has(FunctionFlags::SMALL) { MIN_DENSITY_WHEN_SMALL } else { MIN_DENSITY };
        self.clusters.clear();
        self.runs.clear();
        if !flags.has(FunctionFlags::NO_JUMP_TABLES) && self.ranges.len() >= MIN_TABLE_RANGES {
            self.find_runs(density);
        }
        let mut done = 0;
        for index in 0..self.runs.len() {
            let run = self.runs[index].0;
            if run.len() >= MIN_TABLE_RANGES && !self.suits_bit_test(run) {
                self.add_sparse_clusters(Span { start: done, end: run.start });
                self.add_cluster(Method::Table, run);
                done = run.end;
            }
        }
        self.add_sparse_clusters(Span::new(done as usize, self.ranges.len()));
    }

    /// Each range joins the runs before it for as long as the whole stays dense.
    fn find_runs(&mut self, density: u128) {
        let cases_in = |range: &Range| range.high.abs_diff(range.low) + 1;
        let is_dense = |ranges: &[Range], cases: u64| {
            let width = ranges[ranges.len() - 1].high.abs_diff(ranges[0].low);
            u128::from(cases) * 100 >= (u128::from(width) + 1) * density
        };
        let all = self.ranges.iter().map(cases_in).sum();
        if is_dense(&self.ranges, all) {
            return self.runs.push((Span::new(0, self.ranges.len()), all));
        }
        for (index, range) in self.ranges.iter().enumerate() {
            let (mut run, mut cases) = (Span::new(index, index + 1), cases_in(range));
            while let Some((earlier, more)) = self.runs.pop_if(|(earlier, more)| {
                is_dense(&self.ranges[earlier.start as usize..=index], cases + *more)
            }) {
                run.start = earlier.start;
                cases += more;
            }
            self.runs.push((run, cases));
        }
    }

    fn add_sparse_clusters(&mut self, mut rest: Span) {
        while !rest.is_empty() {
            let run = Span::new(rest.start as usize, rest.start as usize + self.bit_test_reach(rest).0);
            let (method, run) = match self.suits_bit_test(run) {
                true => (Method::Bits, run),
                false => (Method::Compare, Span { end: rest.start + 1, ..rest }),
            };
            self.add_cluster(method, run);
            rest.start = run.end;
        }
    }

    fn add_cluster(&mut self, method: Method, ranges: Span) {
        let before = self.clusters.last().map_or(0, |last| last.before + last.weight);
        let weight = self.ranges[ranges.range()].iter().map(|range| range.weight).sum();
        self.clusters.push(Cluster { method, ranges, weight, before });
    }

    /// How many of the first ranges of `run` one bit test can cover, and how many targets those have.
    fn bit_test_reach(&self, run: Span) -> (usize, usize) {
        let ranges = &self.ranges[run.range()];
        let mut targets = [Block::NONE; MIN_COMPARISONS.len()];
        let covered = ranges.iter().take_while(|range| {
            range.high.abs_diff(ranges[0].low) < self.word.bits().into()
                && (targets.iter_mut().find(|target| [range.to, Block::NONE].contains(target)))
                    .map(|target| *target = range.to)
                    .is_some()
        });
        (covered.count(), targets.iter().filter(|&&target| target != Block::NONE).count())
    }

    fn suits_bit_test(&self, run: Span) -> bool {
        let (covered, targets) = self.bit_test_reach(run);
        let comparisons =
            self.ranges[run.range()].iter().map(|range| 1 + usize::from(range.low != range.high));
        covered > 1 && covered == run.len() && comparisons.sum::<usize>() >= MIN_COMPARISONS[targets - 1]
    }

    fn weight_of(&self, clusters: Span) -> u64 {
        let last = &self.clusters[clusters.end as usize - 1];
        last.before + last.weight - self.clusters[clusters.start as usize].before
    }

    fn limits(&self, cluster: &Cluster) -> (i64, i64) {
        (self.ranges[cluster.ranges.start as usize].low, self.ranges[cluster.ranges.end as usize - 1].high)
    }

    fn edge(&self, to: Block, weight: u64) -> Edge {
        Edge::weighted(to, weight >> self.weight_shift)
    }

    fn search(&mut self, editor: &mut Editor, search: Search) {
        let clusters = &self.clusters[search.clusters.range()];
        if clusters.len() <= MAX_TESTS_IN_TURN {
            return self.search_linearly(editor, search);
        }
        let middle = clusters[0].before + self.weight_of(search.clusters) / 2;
        let lower = clusters.partition_point(|cluster| cluster.before + cluster.weight / 2 < middle);
        let lower = lower.clamp(1, clusters.len() - 1);
        let (pivot, split) = (self.limits(&clusters[lower]).0, search.clusters.start + lower as u32);
        let half = Search { default_weight: search.default_weight / 2, ..search };
        let below = Search { clusters: Span { end: split, ..half.clusters }, high: pivot - 1, ..half };
        let above = Search { clusters: Span { start: split, ..half.clusters }, low: pivot, ..half };
        let [above, below] = [above, below].map(|side| self.defer(editor, side));
        let is_below = editor.compare_with(IntCond::Slt, self.subject, pivot as u64);
        editor.branch(is_below, below, above);
    }

    /// The edge to a block that will do `search`.
    fn defer(&mut self, editor: &mut Editor, search: Search) -> Edge {
        let first = self.clusters[search.clusters.start as usize];
        let weight = self.weight_of(search.clusters);
        if search.clusters.len() == 1 && first.method == Method::Compare && self.is_implied(&first, &search) {
            return self.edge(self.ranges[first.ranges.start as usize].to, weight);
        }
        let block = editor.sibling();
        self.pending.push(Search { block, ..search });
        self.edge(block, weight + search.default_weight)
    }

    /// Whether a value that no other cluster has taken must be within the limits of this one.
    fn is_implied(&self, cluster: &Cluster, search: &Search) -> bool {
        self.default == Block::NONE || self.limits(cluster) == (search.low, search.high)
    }

    fn search_linearly(&mut self, editor: &mut Editor, mut search: Search) {
        let mut remaining = self.weight_of(search.clusters);
        sort_by_number(&mut self.clusters[search.clusters.range()], |cluster| !cluster.weight);
        for index in search.clusters.range() {
            let cluster = self.clusters[index];
            let (low, high) = self.limits(&cluster);
            let is_last = index + 1 == search.clusters.end as usize;
            remaining -= cluster.weight;
            let miss = (!(is_last && self.is_implied(&cluster, &search))).then(|| {
                let to = if is_last { self.default } else { editor.sibling() };
                // A table or bit test reaches the default through its holes as well.
                search.default_weight >>= u32::from(cluster.method != Method::Compare);
                self.edge(to, remaining + search.default_weight)
            });
            match cluster.method {
                Method::Compare => self.compare(editor, &cluster, &search, miss),
                Method::Table => self.index_table(editor, &cluster, &search, miss),
                Method::Bits => self.test_bits(editor, &cluster, &search, miss),
            }
            if let Some(miss) = miss.filter(|_| !is_last) {
                editor.begin(miss.to);
                if low == search.low {
                    search.low = high + 1;
                } else if high == search.high {
                    search.high = low - 1;
                }
            }
        }
    }

    fn compare(&self, editor: &mut Editor, cluster: &Cluster, search: &Search, miss: Option<Edge>) {
        let Range { low, high, to, weight } = self.ranges[cluster.ranges.start as usize];
        let Some(miss) = miss else { return editor.jump(to) };
        let (cond, value, bound) = match () {
            () if low == high => (IntCond::Eq, self.subject, low),
            () if low == search.low => (IntCond::Sle, self.subject, high),
            () if high == search.high => (IntCond::Sge, self.subject, low),
            () => (IntCond::Ule, self.relative_to(editor, low), high - low),
        };
        let hits = editor.compare_with(cond, value, bound as u64);
        editor.branch(hits, self.edge(to, weight), miss);
    }

    fn relative_to(&self, editor: &mut Editor, base: i64) -> Value {
        editor.with_constant(Op::Add, self.subject, base.wrapping_neg() as u64)
    }

    /// Leaves by `miss` unless the value is in `base..=high`, and returns its distance from `base` as a word.
    fn checked_index(
        &self,
        editor: &mut Editor,
        base: i64,
        high: i64,
        weight: u64,
        miss: Option<Edge>,
    ) -> Value {
        let index = self.relative_to(editor, base);
        if let Some(miss) = miss {
            let inside = editor.sibling();
            let is_inside = editor.compare_with(IntCond::Ule, index, high.abs_diff(base));
            editor.branch(is_inside, self.edge(inside, weight), miss);
            editor.begin(inside);
        }
        editor.resize(index, self.word, false)
    }

    fn index_table(&mut self, editor: &mut Editor, cluster: &Cluster, search: &Search, miss: Option<Edge>) {
        let (mut low, high) = self.limits(cluster);
        // A few more entries save the subtraction, if no other cluster has those values.
        if (1..=2).contains(&low) && search.clusters.len() == 1 {
            low = 0;
        }
        let index = self.checked_index(editor, low, high, cluster.weight + search.default_weight, miss);
        let ranges = &self.ranges[cluster.ranges.range()];
        let cases: u64 = ranges.iter().map(|range| range.high.abs_diff(range.low) + 1).sum();
        let holes = (high.abs_diff(low) + 1 - cases).max(1);
        let filler = if self.default == Block::NONE { ranges[0].to } else { self.default };
        let hole = self.edge(filler, search.default_weight / holes);
        self.table.clear();
        for range in ranges {
            let count = range.high.abs_diff(range.low) + 1;
            let entry = self.edge(range.to, range.weight / count);
            self.table.resize(range.low.abs_diff(low) as usize, hole);
            self.table.extend(std::iter::repeat_n(entry, count as usize));
        }
        editor.terminate(Inst::unary(Op::JumpTable, Type::VOID, index), self.table.iter().copied());
    }

    fn test_bits(&self, editor: &mut Editor, cluster: &Cluster, search: &Search, miss: Option<Edge>) {
        let (low, high) = self.limits(cluster);
        let from_zero = low > 0 && high < self.word.bits().into() && search.clusters.len() == 1;
        let base = if from_zero { 0 } else { low };
        let index = self.checked_index(editor, base, high, cluster.weight + search.default_weight, miss);
        let mut tests = [(Block::NONE, 0u64, 0u64); MIN_COMPARISONS.len()];
        for range in &self.ranges[cluster.ranges.range()] {
            if let Some((to, mask, weight)) =
                tests.iter_mut().find(|test| [range.to, Block::NONE].contains(&test.0))
            {
                *to = range.to;
                *mask |= u64::MAX >> (63 - (range.high - range.low)) << (range.low - base);
                *weight += range.weight;
            }
        }
        tests.sort_by_key(|&(_, _, weight)| std::cmp::Reverse(weight));
        let mut tests = &tests[..tests.iter().filter(|test| test.0 != Block::NONE).count()];
        let covered: u32 = tests.iter().map(|test| test.1.count_ones()).sum();
        let (mut otherwise, mut remaining) = (self.default, cluster.weight + search.default_weight);
        if self.default == Block::NONE || i64::from(covered) > high - base {
            otherwise = tests.split_off_last().map_or(otherwise, |test| test.0);
        }
        while let Some(&(to, mask, weight)) = tests.split_off_first() {
            let hits = if mask.is_power_of_two() {
                editor.compare_with(IntCond::Eq, index, mask.ilog2().into())
            } else {
                let mask = editor.constant(self.word, mask);
                let shifted = editor.binary(Op::LShr, mask, index);
                let bit = editor.with_constant(Op::And, shifted, 1);
                editor.compare_with(IntCond::Ne, bit, 0)
            };
            remaining -= weight;
            let next = if tests.is_empty() { otherwise } else { editor.sibling() };
            editor.branch(hits, self.edge(to, weight), self.edge(next, remaining));
            if tests.is_empty() {
                return;
            }
            editor.begin(next);
        }
        editor.jump(otherwise);
    }
}

/// The least and the greatest that `value` can be, once zero-extended to `held` and read as signed.
fn bounds(function: &Function, value: Value, held: Type) -> (i64, i64) {
    let inst = &function[value];
    let mask = match inst.op {
        Op::ZExt => function.ty(inst.input()).mask(),
        Op::And => function.unsigned(inst.rhs()).unwrap_or(inst.ty.mask()),
        _ => inst.ty.mask(),
    };
    let greatest = held.mask() >> 1;
    if mask <= greatest { (0, mask as i64) } else { (!greatest as i64, greatest as i64) }
}

/// Lowers a switch of more than 64 bits, which is rare and short, to one comparison for each case.
fn compare_each(editor: &mut Editor, switch: &Inst, edges: Span) {
    let weight_of = |edge: &Edge| u64::from(edge.weight.max(1));
    let default = editor.function.edges[edges.start as usize].to;
    let mut remaining: u64 = editor.function.edges[edges.range()].iter().map(weight_of).sum();
    for (case, edge) in switch.span().range().zip(edges.range().skip(1)) {
        let (case, edge) = (editor.function.lists[case], editor.function.edges[edge]);
        let (hits, next) = (editor.compare(IntCond::Eq, switch.input(), case), editor.sibling());
        remaining -= weight_of(&edge);
        editor.branch(hits, Edge::weighted(edge.to, weight_of(&edge)), Edge::weighted(next, remaining));
        editor.begin(next);
    }
    editor.jump(default);
}
