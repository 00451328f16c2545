/** The first index below `length` that passes `test`, which must fail for a prefix and pass for the rest. */
export function bisect(length, test) {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (test(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}
