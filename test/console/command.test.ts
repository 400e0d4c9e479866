import { once } from 'node:events';
import { tmpdir } from 'node:os';
import { createInterface } from 'node:readline';
import { BIN, launch } from '../cli/run';
import { confirm, follow, useBrowser } from './support/browser';
import { useShop } from './support/shop';

const shop = useShop();
const open = useBrowser();

test("stepkey console prints a link that works away from the project's code, and ends at Ctrl-C", async () => {
  const run = await shop.doubt();
  const child = launch(BIN, ['console', '--json', '--by', 'on-call', '--schema', shop.settings.schema], {
    cwd: tmpdir(),
  });
  const closed = once(child, 'close');
  try {
    const [line] = await once(createInterface(child.stdout), 'line');
    const page = await open(JSON.parse(line).url);
    await follow(page, run.id);
    await follow(page, 'Record as not landed');
    await confirm(page);
  } finally {
    child.kill('SIGINT');
  }
  expect(await closed).toEqual([0, null]);
  expect((await run.describe()).actions).toMatchObject([{ by: 'on-call' }]);
});
