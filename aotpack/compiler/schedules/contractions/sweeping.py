"""The kernel for a contraction with its consumers: a block keeps some rows, and sweeps a tile along them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from aotpack.compiler.ir import build
from aotpack.compiler.ir.build import int32, int64
from aotpack.compiler.ir.expr import Buffer, Expr, Load, Op, Tensor, Var
from aotpack.compiler.ir.loops import THREAD_ID, Allocate, Assign, Barrier, Construct, Invoke, Let, Template, member
from aotpack.compiler.lowering.block import Block
from aotpack.compiler.lowering.grid import BLOCK_NUMBER, Job, locate, store
from aotpack.compiler.schedules.contractions.consumers import Second, Sweep
from aotpack.compiler.schedules.contractions.fetching import Fetcher, Step, matrix_type, panel_type
from aotpack.compiler.schedules.contractions.indexing import Corner, Point, Sizes, point_at, register_loop
from aotpack.compiler.schedules.contractions.parts import Part
from aotpack.compiler.schedules.contractions.products import Product, fill_panels, folded
from aotpack.compiler.schedules.contractions.results import Results
from aotpack.compiler.schedules.contractions.running import Running
from aotpack.compiler.schedules.contractions.shapes import Counts, Shape
from aotpack.compiler.schedules.contractions.tiles import corner_of
from aotpack.interface.dtypes import DType

_ZERO = int32(0)


class SecondProduct:
    """Its totals stay in registers all through the sweep, and each tile of the first is a step of its depth."""

    def __init__(
        self, kernel: Block, second: Second, shape: Shape, sizes: Sizes, packed: Expr, first: Product, corner: Corner
    ) -> None:
        contraction, self.shape, self.sizes, self.corner = second.contraction, shape, sizes, corner
        (left,), (right,), (total,) = contraction.lefts, contraction.rights, contraction.totals
        self.running, self.tile, self.weights, self._panel = second.weights, Var("out"), Var("weights"), Var("panel")
        self.values = Fetcher(kernel, contraction, right, shape, sizes, packed, False, corner)
        panel = panel_type(contraction, left.value.dtype, shape.rows, shape.depth, left.packs_along_depth, 1)
        matrix = matrix_type(contraction, left.value.dtype, right.value.dtype, total.term.dtype)
        kernel.emit(
            Construct(self._panel, panel, shared=True),
            Construct(self.weights, Template("Weights", (first.tile_type(first.contraction.totals[0]), panel))),
            Construct(self.tile, Template("Tile", (matrix, panel, self.values.panel_type, shape.threads, True))),
        )

    def step(self, first_column: Expr) -> Step:
        return Step(_ZERO, first_column, self.corner.batch_point)

    def multiply(self, block: Block) -> None:
        block.emit(Invoke(self.weights, "multiply", (self.tile, self._panel, self.values.panel)))


class Sweeper:
    def __init__(self, kernel: Block, sweep: Sweep, product: Product, second: SecondProduct | None) -> None:
        self._sweep, self._product, self._second = sweep, product, second
        self._sizes, self._shape, self._tile = product.sizes, product.shape, product.tile
        self.homes = {each: Buffer(each.total.name, each.total.dtype) for each in sweep.reductions}
        kernel.emit(*(Allocate(home, self._shape.most_lines) for home in self.homes.values()))
        with register_loop(kernel, "own_row", member(self._tile, "rows")) as (each_row, i):
            each_row.emit(*(Assign(Load(home, i), each.identity) for each, home in self.homes.items()))

    def run_pass(self, kernel: Block, number: int, start: Expr, stop: Expr) -> None:
        """From one column to another. Afterwards, every lane has its rows' totals."""
        shape, first = self._shape, Var("first_column", DType.INT32)
        second = self._second if self._second and self._second.running.number == number else None
        active = [each for each in self._sweep.all_running if each.number == number]
        turn = kernel.variable("turn", _ZERO)
        if number:
            kernel.emit(Barrier())
        self._fetch(kernel, _ZERO, _ZERO, start)
        with kernel.loop(first, start, stop, shape.columns) as block:
            self._multiply(block, second, turn, first, start, stop)
            whole, last = block.nested(), block.nested()
            # Beside matrix instructions, a test for each element would show.
            is_whole = build.at_most(build.add(first, shape.columns), stop) if shape.packed else build.FALSE
            self._fold(whole, active, first, build.less(start, first), None)
            self._fold(last, active, first, build.less(start, first), stop)
            block.branch(is_whole, whole, last)
            if second:
                second.multiply(block)
        with register_loop(kernel, "own_row", member(self._tile, "rows")) as (each_row, i):
            has_terms = build.less(build.add(start, member(self._tile, "column", _ZERO)), stop)
            totals = [each for each in active if each in self.homes]
            leaders = dict.fromkeys(each.leader for each in totals if each.leader)
            old = {each: each_row.let("old", self._at(each, i)) for each in leaders}
            self._share(each_row, [*leaders], i)
            self._mend(each_row, totals, old, i, has_terms)
            self._share(each_row, [each for each in totals if each not in leaders], i)

    def _fetch(self, block: Block, number: Expr, copy: Expr, first: Expr) -> None:
        step = replace(self._product.step_at(block, number, copy), column=first)
        for fetcher in self._product.fetchers if self._shape.copies > 1 else self._product.rights:
            fetcher.fetch(block, step)

    def _multiply(
        self, outer: Block, second: SecondProduct | None, turn: Var, first: Expr, start: Expr, stop: Expr
    ) -> None:
        """Panels with one copy are as deep as the typical call, so the left ones are filled only once."""
        product, shape, sizes = self._product, self._shape, self._sizes
        steps, count = build.mul(build.ceil_div(sizes.depth, int32(shape.depth)), sizes.taps), Var("step", DType.INT32)
        product.start(outer, again=True)
        with outer.loop(count, _ZERO, steps, unroll=False) as block:
            step = replace(product.step_at(block, count, turn if shape.copies > 1 else _ZERO), column=first)
            is_last = block.let("is_last", build.equal(build.add(count, 1), steps))
            following = block.let("following", build.select(is_last, build.add(first, shape.columns), first))

            def fetch_next(copy: Expr) -> None:
                with block.when(build.less(following, stop)) as more:
                    self._fetch(more, build.select(is_last, _ZERO, build.add(count, 1)), copy, following)

            if shape.copies == 1:
                with block.when(build.any_of(build.less(1, steps), build.equal(first, start))) as stale:
                    for fetcher in product.lefts:
                        fetcher.fetch(stale, step)
                        fetcher.put(stale, step)
            product.fill_panels(block, step, product.lefts if shape.copies == 1 else ())
            if second:
                with block.when(build.equal(count, 0)) as early:
                    second.values.fetch(early, second.step(first))
            if shape.copies > 1:
                fetch_next(build.op("bit_xor", turn, 1))
            product.multiply(block, step)
            ending, going_on = block.nested(), block.nested()
            going_on.emit(*[Barrier()] * (shape.copies == 1))
            if second:
                fill_panels(ending, [second.values], second.step(first), second.sizes, second.shape, clears=True)
            block.branch(is_last if second else build.FALSE, ending, going_on)
            if shape.copies == 1:
                fetch_next(_ZERO)
            else:
                block.emit(Assign(turn, build.op("bit_xor", turn, 1)))

    def _fold(self, outer: Block, active: Sequence[Running], first: Expr, has_terms: Expr, stop: Expr | None) -> None:
        """Adds a tile's elements to the totals. `stop` is None where the whole tile is within the row."""
        sweep, product = self._sweep, self._product
        with register_loop(outer, "own_row", member(self._tile, "rows")) as (block, i):
            elements = Buffer(sweep.element.name, sweep.element.dtype)
            block.emit(Allocate(elements, self._shape.most_lines))
            row = {
                **product.corner.batch_point,
                **{v: block.let(v.name, n) for v, n in product.row_at(block, i).items()},
            }

            def add_terms(reductions: Sequence[Running], *, is_first: bool) -> None:
                with register_loop(block, "own_column", member(self._tile, "columns")) as (each, j):
                    point = {**row, **product.column_at(each, j, first, exists=stop is None)}
                    if is_first:
                        value = self._sizes.evaluate(each, sweep.head.value, point, product.totals_at(i, j))
                        each.emit(Assign(Load(elements, j), value))
                    column = build.add(first, member(self._tile, "column", j))
                    wanted = build.TRUE if stop is None else build.less(column, stop)
                    for running in reductions:
                        self._add_term(each, running, point, {sweep.element: Load(elements, j)}, wanted, i, j)

            followers = [each for each in active if each.leader]
            old = {each.leader: block.let("old", self._at(each.leader, i)) for each in followers if each.leader}
            add_terms([each for each in active if not each.leader], is_first=True)
            # A second product adds up the weights of all lanes, so they must have one leader.
            self._share(block, [each.leader for each in followers if each.leader and each not in self.homes], i)
            self._mend(block, followers, old, i, has_terms, row)
            if followers:
                add_terms(followers, is_first=False)

    def _add_term(
        self, block: Block, running: Running, point: Point, given: dict[Expr, Expr], wanted: Expr, i: Expr, j: Expr
    ) -> None:
        given = given | {each.total: self._at(each, i) for each in self.homes}
        term = block.let("term", self._sizes.evaluate(block, running.term, point, given))
        term = build.select(wanted, term, build.identity(running.fold, term.dtype))
        if running in self.homes:
            block.emit(Assign(self._at(running, i), folded(running.fold, self._at(running, i), term)))
        elif self._second:
            block.emit(Invoke(self._second.weights, "set", (i, j, term)))

    def _mend(
        self,
        block: Block,
        reductions: Sequence[Running],
        old: dict[Running, Expr],
        i: Expr,
        has_terms: Expr,
        row: Point | None = None,
    ) -> None:
        point = row or {**self._product.corner.batch_point, **self._product.row_at(block, i)}
        given: dict[Expr, Expr] = {each.total: self._at(each, i) for each in self.homes}
        for each in reductions:
            if each.leader is None:
                continue
            change, mended = each.mending(old[each.leader], self._at(each.leader, i), has_terms)
            change = block.let("change", self._sizes.evaluate(block, change, point, given))
            if each in self.homes:
                value = self._sizes.evaluate(block, mended(change, self._at(each, i)), point, given)
                block.emit(Assign(self._at(each, i), value))
            elif self._second:
                tile = self._second.tile
                with register_loop(block, "own_column", member(tile, "columns")) as (one, j):
                    one.emit(Invoke(tile, "set", (i, j, mended(change, member(tile, "at", i, j, dtype=change.dtype)))))

    def _share(self, outer: Block, reductions: Sequence[Running], i: Expr) -> None:
        """Partners join the same two values, so all of a row's lanes end with the same bits."""
        if not reductions:
            return
        with register_loop(outer, "bit", member(self._tile, "row_lane_bits")) as (block, bit):
            for each in reductions:
                total = self._at(each, i)
                other = block.let("other", Op("shuffle_xor", (total, build.op("shl", int32(1), bit)), total.dtype))
                block.emit(Assign(total, build.combine(each.fold, total, other)))

    def _at(self, running: Running, i: Expr) -> Load:
        return Load(self.homes[running], i)

    def for_rows(self, kernel: Block, write: Callable[[Block, dict[Expr, Expr]], None]) -> None:
        """One lane of each row gets its totals, with its axes defined."""
        contraction, corner, sizes, tile = self._sweep.contraction, self._product.corner, self._sizes, self._tile
        leads = build.equal(build.remainder(THREAD_ID, build.op("shl", int32(1), member(tile, "row_lane_bits"))), 0)
        with register_loop(kernel, "own_row", member(tile, "rows")) as (each, i):
            row = each.let("row", build.add(corner.row, member(tile, "row", i)))
            point = point_at(each, row, contraction.rows, sizes.padded)
            with each.when(build.all_of(leads, *(build.less(point[var], sizes.extents[var]) for var in point))) as one:
                one.emit(*(Let(var, int64(count)) for var, count in {**corner.batch_point, **point}.items()))
                write(one, {running.total: self._at(running, i) for running in self.homes})


def launch_with_second(
    job: Job, sweep: Sweep, results: Results, sizes: Sequence[Sizes], packed: Sequence[Expr], shapes: Sequence[Shape]
) -> None:
    """The last of each sequence is the second contraction's. A block has some of its columns too."""
    assert sweep.second is not None
    kernel = job.new_kernel(results.contraction.columns)
    number = kernel.let("block", int32(BLOCK_NUMBER))
    corner = corner_of(job.host, kernel, number, sweep.contraction, Part(results.counts), sizes[1], shapes[1])
    product = Product(kernel, sweep.contraction, shapes[0], sizes[0], packed, replace(corner, column=_ZERO))
    second = SecondProduct(kernel, sweep.second, shapes[1], sizes[1], packed[-1], product, corner)
    sweeper = Sweeper(kernel, sweep, product, second)
    for turn in range(sweep.passes):
        sweeper.run_pass(kernel, turn, _ZERO, sizes[1].depth)
    if sweep.stored:
        with kernel.when(build.equal(corner.column, 0)) as first:
            sweeper.for_rows(first, lambda block, totals: _store_values(block, sweep, totals))
    of_rows: dict[Expr, Buffer] = {each.total: home for each, home in sweeper.homes.items()}
    results.write(kernel, {results.contraction.totals[0]: second.tile}, sizes[1], corner, None, of_rows)
    _launch(job, kernel, results.counts.tiles(shapes[1]), shapes[0])


class Parts:
    """The totals of each stretch of each row, for a kernel that joins them."""

    def __init__(self, job: Job, sweep: Sweep, splits: Expr) -> None:
        self._sweep, self.splits = sweep, splits
        self._axes = tuple(axis for axis in sweep.head.axes if axis not in sweep.contraction.columns)
        shape = (splits, *(axis.stop for axis in self._axes))
        self._tensors = {each: Tensor(f"{each.total.name}_parts", each.total.dtype, shape) for each in sweep.reductions}
        for tensor in self._tensors.values():
            job.host.emit(*job.host.memory.allocate(tensor))

    def _at(self, block: Block, running: Running, split: Expr) -> Load:
        return block.memory.element(self._tensors[running], [split, *(axis.var for axis in self._axes)])

    def launch(
        self, job: Job, counts: Counts, sizes: Sizes, packed: Sequence[Expr], shape: Shape, length: Expr
    ) -> None:
        """Each stretch has `length` columns."""
        sweep, kernel, grid = (
            self._sweep,
            job.new_kernel(),
            replace(counts, columns=build.mul(self.splits, shape.columns)),
        )
        number = kernel.let("block", int32(BLOCK_NUMBER))
        corner = corner_of(job.host, kernel, number, sweep.contraction, Part(grid), sizes, shape)
        split = kernel.let("split", build.quotient(corner.column, shape.columns))
        start = kernel.let("start", build.mul(split, int32(length)))
        stop = kernel.let("stop", build.minimum(build.add(start, int32(length)), int32(counts.columns)))
        product = Product(kernel, sweep.contraction, shape, sizes, packed, replace(corner, column=_ZERO))
        sweeper = Sweeper(kernel, sweep, product, None)
        for turn in range(sweep.passes):
            sweeper.run_pass(kernel, turn, start, stop)

        def write(block: Block, totals: dict[Expr, Expr]) -> None:
            block.emit(*(Assign(self._at(block, each, int64(split)), totals[each.total]) for each in self._tensors))

        sweeper.for_rows(kernel, write)
        _launch(job, kernel, grid.tiles(shape), shape)

    def join(self, job: Job) -> None:
        extents, kernel = job.extents(self._axes), job.new_kernel()
        rows = job.host.let("rows", build.product(extents.values()))
        locate(kernel, job.own_item(kernel, rows), self._axes, extents)
        for each in self._tensors:
            kernel.emit(Let(each.total, each.identity, mutable=True))
            with kernel.loop(split := Var("split"), build.const(0), self.splits, unroll=False) as block:
                part: Expr = self._at(block, each, split)
                if each.leader:
                    change, mended = each.mending(self._at(block, each.leader, split), each.leader.total, build.TRUE)
                    part = block.evaluate(mended(change, part))
                block.emit(Assign(each.total, build.combine(each.fold, each.total, part)))
        _store_values(kernel, self._sweep, {})
        job.launch(kernel, job.blocks_for(rows), "join", "Joins the stretches of each row.")


def _store_values(block: Block, sweep: Sweep, totals: dict[Expr, Expr]) -> None:
    for equation in sweep.stored:
        store(block, equation, totals)


def _launch(job: Job, kernel: Block, blocks: Expr, shape: Shape) -> None:
    summary = shape.summary.replace("A matrix product in tiles", "Sweeps the rows of a matrix product with tiles")
    job.launch(kernel, blocks, shape.name.replace("tiles", "sweep"), summary, shape.threads, shape.per_unit)
