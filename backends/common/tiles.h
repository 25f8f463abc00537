// A block's tile of a matrix product: its operands in shared memory and its totals in registers, for any matrix type.

namespace ap {

#if !defined(AOTPACK_HOST) && !defined(AP_HALF_MATRIX)
// Also sim's: it has the layout of the cards with dot instructions.
struct HalfMatrix : LaneMatrix<float16, float, 2> {
  static AP_FN void multiply(Fragment left, Fragment right, Totals& totals) {
    const auto a = bit_cast<Pack<float16, 2>>(left), b = bit_cast<Pack<float16, 2>>(right);
    totals[0] = fma(to_float(a[1]), to_float(b[1]), fma(to_float(a[0]), to_float(b[0]), totals[0]));
  }
};
#endif

#ifndef AOTPACK_HOST
// Lines x Depth elements of an operand, twice: one copy is filled while the other is read. A line is a row of the left
// operand or a column of the right one. The packs that fill it run along the depth, or else across the lines.
template <typename Matrix, int32 Lines, int32 Depth, bool PacksAlongDepth>
struct Panel {
  using T = typename Matrix::Element;
  static constexpr int32 lines = Lines, depth = Depth, per_access = 16 / sizeof(T);
  // A lane that needs one element of each of its lines reads across them, so such packs are transposed on the way in.
  static constexpr bool along_depth = PacksAlongDepth && Matrix::depth > 1, transposes = along_depth != PacksAlongDepth;
  static constexpr int32 pitch = along_depth ? Depth : Lines + transposes * per_access;
  alignas(16) T copies[2][pitch * (along_depth ? Lines : Depth)];

  // Where lanes read down the stored rows, each row's accesses are in an order of its own, to spread over the banks.
  static AP_FN constexpr int32 offset(int32 line, int32 k) {
    const uint32 plain = along_depth ? line * pitch + k : k * pitch + line;
    return along_depth || Matrix::loads_whole ? plain ^ plain / (pitch < 64 ? 64 : pitch) % 8 * 8 : plain;
  }

  // offset(a + b) from offset(a) and offset(b), where a and b share no bit. Most of a constant b becomes an immediate.
  static AP_FN int32 moved(int32 start, int32 by) {
    return along_depth || Matrix::loads_whole ? (start ^ (by & 56)) + (by & ~56) : start + by;
  }

  template <int32 Lanes>
  AP_FN void put(int32 copy, int32 line, int32 k, Pack<T, Lanes> pack) {
    if constexpr (transposes) {
#pragma unroll
      for (int32 lane = 0; lane < Lanes; ++lane) copies[copy][offset(line, k + lane)] = pack[lane];
    } else {
      store(&copies[copy][offset(line, k)], pack);
    }
  }

  // Zeroes the depth from k on, with all the block's threads.
  AP_FN void clear(int32 copy, int32 k, int32 threads) {
#pragma nounroll
    for (int32 at = k * Lines + thread_id(); at < Depth * Lines; at += threads)
      copies[copy][offset(at % Lines, at / Lines)] = T();
  }

  // A wave's fragments are interleaved in groups, so that a lane's lines are neighbours and move in one access.
  static AP_FN constexpr int32 group(int32 fragments) {
    const int32 most = Matrix::loads_whole ? 1 : along_depth ? 2 : per_access;
    return most < fragments ? most : fragments;
  }

  // Which of a wave's lines is line `line` of fragment `fragment`, of Count fragments with Width lines each.
  template <int32 Count, int32 Width>
  static AP_FN int32 line_of(int32 fragment, int32 line) {
    return (fragment / group(Count) * Width + line) * group(Count) + fragment % group(Count);
  }

  // The fragments at depth k of a wave whose lines start at `first`.
  template <bool Left, int32 Count>
  AP_FN void get(int32 copy, int32 first, int32 k, typename Matrix::Fragment (&fragments)[Count]) const {
    constexpr int32 width = Left ? Matrix::rows : Matrix::columns;
    const int32 lane = thread_id() % wave_size;
    if constexpr (Matrix::loads_whole) {
      const int32 start = offset(first + Matrix::square_line(lane, Left) + along_depth * (lane % 8),
                                 Matrix::square_depth(lane, Left) + !along_depth * (lane % 8));
#pragma unroll
      for (int32 f = 0; f < Count; ++f)
        fragments[f] = Matrix::template load<along_depth>(&copies[copy][moved(start, offset(f * width, k))]);
    } else {
      constexpr int32 run = Matrix::run, lanes = !along_depth ? group(Count) : run < per_access ? run : per_access;
      const int32 line = line_of<Count, width>(0, Left ? Matrix::left_line(lane) : Matrix::right_line(lane));
      const int32 start = offset(first + line, Matrix::first_depth(lane));
      Pack<T, run> runs[Count];
#pragma unroll
      for (int32 access = 0; access < Count * run; access += lanes) {
        const int32 f = along_depth ? access / run : access % Count, at = along_depth ? access % run : access / Count;
        const auto pack = load<lanes>(&copies[copy][moved(start, offset(line_of<Count, width>(f, 0), k + at))]);
#pragma unroll
        for (int32 i = 0; i < lanes; ++i) (along_depth ? runs[f][at + i] : runs[f + i][at]) = pack[i];
      }
#pragma unroll
      for (int32 f = 0; f < Count; ++f) fragments[f] = bit_cast<typename Matrix::Fragment>(runs[f]);
    }
  }
};
#endif

#ifndef AOTPACK_HOST
// The rows of each wave's part of a tile: as square as can be, and at least 16 x 32.
AP_FN constexpr int32 rows_per_wave(int32 rows, int32 columns, int32 waves) {
  for (; waves > 1; waves /= 2) (rows == 16 || (columns > rows && columns > 32) ? columns : rows) /= 2;
  return rows;
}
#endif

#ifndef AOTPACK_HOST
// A thread's share of the product of two panels: a grid of totals. Its columns come in runs of neighbours, 2 long for
// float16 and else 16 bytes of elements.
template <typename Matrix, typename Left, typename Right, int32 Threads>
struct Tile {
  static constexpr int32 waves = Threads / wave_size, wave_rows = rows_per_wave(Left::lines, Right::lines, waves);
  static constexpr int32 waves_down = Left::lines / wave_rows, wave_columns = Right::lines / (waves / waves_down);
  static constexpr int32 down = wave_rows / Matrix::rows, across = wave_columns / Matrix::columns;

  typename Matrix::Totals sums[down][across] = {};
  typename Matrix::Fragment left[down] = {}, right[across] = {};
  typename Matrix::Total totals[down * Matrix::lane_rows][across * Matrix::lane_columns];

  // Each step is multiplied after the next has begun to load, so the last is still owed: that work hides the barrier.
  AP_FN void multiply(const Left& left_panel, const Right& right_panel, int32 copy) {
#pragma unroll
    for (int32 k = 0; k < Left::depth; k += Matrix::depth) {
      multiply_fragments();
      left_panel.template get<true>(copy, first_row(), k, left);
      right_panel.template get<false>(copy, first_column(), k, right);
    }
  }

  // Ends the sum, and moves to the thread's first row.
  AP_FN void finish() {
    multiply_fragments();
    constexpr int32 high = Matrix::lane_rows, wide = Matrix::lane_columns;
#pragma unroll
    for (int32 i = 0; i < rows(); ++i) {
#pragma unroll
      for (int32 j = 0; j < columns(); ++j) totals[i][j] = sums[i / high][j / wide][i % high * wide + j % wide];
    }
  }

  // Registers can't be indexed, so a loop over the rows moves them up.
  AP_FN void next_row() {
#pragma unroll
    for (int32 i = 1; i < rows(); ++i) {
#pragma unroll
      for (int32 j = 0; j < columns(); ++j) totals[i - 1][j] = totals[i][j];
    }
  }

  AP_FN typename Matrix::Total total(int32 j) const { return totals[0][j]; }
  static AP_FN constexpr int32 rows() { return down * Matrix::lane_rows; }
  static AP_FN constexpr int32 columns() { return across * Matrix::lane_columns; }

  // Where the thread's row i and column j are in the tile.
  static AP_FN int32 row(int32 i) {
    const int32 line = Matrix::row(thread_id() % wave_size, i % Matrix::lane_rows);
    return first_row() + Left::template line_of<down, Matrix::rows>(i / Matrix::lane_rows, line);
  }
  static AP_FN int32 column(int32 j) {
    const int32 line = Matrix::column(thread_id() % wave_size, j % Matrix::lane_columns);
    return first_column() + Right::template line_of<across, Matrix::columns>(j / Matrix::lane_columns, line);
  }

 private:
  static AP_FN int32 first_row() { return thread_id() / wave_size % waves_down * wave_rows; }
  static AP_FN int32 first_column() { return thread_id() / wave_size / waves_down * wave_columns; }

  AP_FN void multiply_fragments() {
#pragma unroll
    for (int32 i = 0; i < down; ++i) {
#pragma unroll
      for (int32 j = 0; j < across; ++j) Matrix::multiply(left[i], right[j], sums[i][j]);
    }
  }
};
#endif

}  // namespace ap
