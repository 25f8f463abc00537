// Calls two installed packages on the cpu device.
#include <pick.h>
#include <rows.h>
#include <stdio.h>

int main(void) {
  const int32_t numbers[] = {10, 11, 12, 13, 14};
  const float matrix[] = {10, 11, 19, 20};
  const int64_t five[] = {5}, two[] = {2, 2};
  int32_t picked[2];
  float sums[2];
  const pick_tensor_t src = pick_host_tensor(numbers, PICK_DTYPE_INT32, 1, five);
  const pick_tensor_t dst = pick_host_tensor(picked, PICK_DTYPE_INT32, 1, two);
  const rows_tensor_t a = rows_host_tensor(matrix, ROWS_DTYPE_FLOAT32, 2, two);
  const rows_tensor_t s = rows_host_tensor(sums, ROWS_DTYPE_FLOAT32, 1, two);

  pick_context_t* pick;
  rows_context_t* rows;
  if (pick_context_open("cpu", &pick, NULL) || pick_evens(pick, &src, &dst, NULL)) return 1;
  if (rows_context_open("cpu", &rows, NULL) || rows_sum_rows(rows, &a, 0, &s, NULL)) return 1;
  printf("%d %d / %g %g\n", picked[0], picked[1], sums[0], sums[1]);
}
