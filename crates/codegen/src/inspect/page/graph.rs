//! The control-flow graph, drawn in layers.
//!
//! A block is one layer below the lowest block that precedes it. Each layer is a row of narrow cells. A block takes
//! the free cells nearest to its predecessors. The edges that pass layers on their way to a block share one
//! vertical *track* of cells, as do those that go back to it, so no edge crosses a block.

use rustc_hash::FxHashMap;

use crate::inspect::put;
use crate::inspect::trace::{Action, Event, Node};
use crate::machine::Selected;

const CELL: i32 = 11;
/// The cells of a block, which is narrower by one. Odd, so that it has a middle.
const BLOCK_CELLS: i32 = 5;
const BLOCK_HEIGHT: i32 = 20;
const GAP: i32 = 26;
const DEEPEST_SHADE: u32 = 3;

#[derive(Clone, Copy, Default)]
struct Place {
    layer: i32,
    column: i32,
    /// The columns of the tracks that lead down to it, and up to it.
    track_down: Option<i32>,
    track_up: Option<i32>,
}

/// For each column of cells, the last layer in which it is taken.
#[derive(Default)]
struct Cells(FxHashMap<i32, i32>);

impl Cells {
    /// Takes `width` columns around one that is near `wanted`, for the layers `first..=last`.
    fn take(&mut self, wanted: i32, width: i32, first: i32, last: i32) -> i32 {
        let columns = |middle: i32| middle - width / 2..=middle + width / 2;
        let is_free = |column| self.0.get(&column).is_none_or(|&taken| taken < first);
        let mut nearest_first = (0..).flat_map(|distance| [wanted + distance, wanted - distance]);
        let middle = nearest_first.find(|&middle| columns(middle).all(is_free)).unwrap_or(wanted);
        self.0.extend(columns(middle).map(|column| (column, last)));
        middle
    }
}

fn place(machine: &Selected, cells: &mut Cells) -> Vec<Place> {
    let mir = machine.mir;
    let sources = |block| mir.predecessors(block).iter().map(|&edge| mir.edges[edge as usize].from as usize);
    let mut places = vec![Place::default(); mir.blocks.len()];
    for block in 0..places.len() {
        let earlier = sources(block).filter(|&source| source < block);
        places[block].layer = earlier.map(|source| places[source].layer + 1).max().unwrap_or(0);
    }
    let mut order: Vec<_> = (0..places.len()).collect();
    order.sort_by_key(|&block| places[block].layer);
    let layers: Vec<_> = places.iter().map(|place| place.layer).collect();
    for blocks in order.chunk_by(|&first, &second| layers[first] == layers[second]) {
        let layer = layers[blocks[0]];
        for &block in blocks {
            let above: Vec<_> = sources(block).filter(|&source| layers[source] == layer - 1).collect();
            let sum: i32 = above.iter().map(|&source| places[source].column).sum();
            let wanted = sum.checked_div(above.len() as i32).unwrap_or(0);
            places[block].column = cells.take(wanted, BLOCK_CELLS, layer, layer);
        }
        for &block in blocks {
            let lowest = sources(block).map(|source| layers[source]).max().filter(|&lowest| lowest >= layer);
            places[block].track_up =
                lowest.map(|lowest| cells.take(places[block].column - 1, 1, layer, lowest));
        }
        // A track down starts in the next layer. It keeps clear of the cells below its block.
        for &block in blocks {
            for to in mir.successors(block).iter().map(|edge| edge.to as usize) {
                if layers[to] > layer + 1 && places[to].track_down.is_none() {
                    places[to].track_down = Some(cells.take(places[block].column, 1, layer, layers[to] - 1));
                }
            }
        }
    }
    places
}

pub fn draw(machine: &Selected, events: &[Event]) -> String {
    let mir = machine.mir;
    let (mut is_emitted, mut moves) = (vec![false; mir.blocks.len()], vec![0; mir.edges.len()]);
    let mut edge = 0;
    for event in events {
        match event.action {
            Action::Start { node: Node::Block(block), .. } => is_emitted[block] = true,
            Action::Start { node: Node::Edge(started), .. } => (edge, moves[started]) = (started, 0),
            Action::Move(edit) if edit.is_on_edge => moves[edge] += 1,
            _ => {}
        }
    }

    let mut cells = Cells::default();
    let places = place(machine, &mut cells);
    let (left, right) =
        cells.0.keys().fold((0, 0), |(left, right), &column| (column.min(left), column.max(right)));
    let x = |column: i32| (column - left + 1) * CELL;
    let top = |layer: i32| GAP + layer * (BLOCK_HEIGHT + GAP);
    let (width, height) = (x(right + 1), top(places.iter().map(|place| place.layer + 1).max().unwrap_or(0)));
    let mut out = format!("<svg width={width} height={height} aria-label=\"Control-flow graph\">\n");

    for (index, edge) in mir.edges.iter().enumerate() {
        let (from, to) = (places[edge.from as usize], places[edge.to as usize]);
        let (start, end) = ((x(from.column), top(from.layer) + BLOCK_HEIGHT), (x(to.column), top(to.layer)));
        let goes_up = to.layer <= from.layer;
        let way =
            match if goes_up { to.track_up } else { to.track_down.filter(|_| to.layer > from.layer + 1) } {
                Some(track) if goes_up => {
                    let (track, below, above) = (x(track), start.1 + GAP / 2, end.1 - GAP * 3 / 4);
                    format!(
                        "C{0} {below} {track} {below} {track} {1}V{3}C{track} {above} {2} {above} {2} {3}",
                        start.0, start.1, end.0, end.1
                    )
                }
                Some(track) => {
                    let (entry, exit) = ((x(track), start.1 + GAP), (x(track), end.1 - GAP));
                    format!("{}V{}{}", bend(start, entry), exit.1, bend(exit, end))
                }
                None => bend(start, end),
            };
        let (name, count) = (machine.edge_name(index), moves[index]);
        let path = format!(
            "<path class=\"flow{}\" d=\"M{} {}{way}m-3 -5l3 5l3 -5\"/>",
            if goes_up { " back" } else { "" },
            start.0,
            start.1
        );
        match count {
            0 => put!(out, "{path}\n"),
            _ => put!(out, "<a class=on-edge href=#{name}><title>{name}, moves: {count}</title>{path}</a>\n"),
        }
    }

    for (block, place) in places.iter().enumerate() {
        let (name, facts) = (machine.block_name(block), machine.block_facts(block));
        let (middle, top, width) = (x(place.column), top(place.layer), (BLOCK_CELLS - 1) * CELL);
        let link = if is_emitted[block] { format!(" href=#{name}") } else { String::new() };
        put!(
            out,
            "<a class=\"node depth{}\"{link}><title>{facts}</title>\
             <rect x={} y={top} width={width} height={BLOCK_HEIGHT} rx=4 /><text x={middle} y={}>{name}</text></a>\n",
            machine.loop_depth(block).min(DEEPEST_SHADE),
            middle - width / 2,
            top + BLOCK_HEIGHT / 2,
        );
    }
    out + "</svg>"
}

/// A curve across the gap between two layers.
fn bend(from: (i32, i32), to: (i32, i32)) -> String {
    let middle = (from.1 + to.1) / 2;
    format!("C{} {middle} {} {middle} {} {}", from.0, to.0, to.0, to.1)
}
