export default async function tearDown() {
  await Promise.all([globalThis.stack.stop(), globalThis.scratch.remove()]);
}
