// Usage: node stall.js MILLISECONDS. Blocks in `stall`, and prints how long as the C workloads do.
const cell = new Int32Array(new SharedArrayBuffer(4));

function stall(milliseconds) {
  Atomics.wait(cell, 0, 0, milliseconds);
}

function serve(milliseconds) {
  const start = process.hrtime.bigint();
  stall(milliseconds);
  return process.hrtime.bigint() - start;
}

const waited = serve(Number(process.argv[2]));
console.log(`stall 0 1 ${waited} ${waited}`);
