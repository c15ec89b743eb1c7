// How long the viewer takes to show a large session.
import { launchBrowser } from '../test/browser/support';
import { cleanUp } from '../test/support/scratch';
import { newHome } from '../test/support/world';
import { startViewer, writeSession } from '../test/viewer/support';
import { median } from './measure';

const ID = '20260101-120000-aaaaaa';
const RUNS = 7;

/** In the page: the time since navigation, once a frame with both plots on it has been painted. */
const WHEN_DRAWN = `window.drawn = new Promise((resolve) => {
  const look = () =>
    document.querySelectorAll('.plot canvas').length === 2
      ? setTimeout(() => resolve(performance.now()))
      : requestAnimationFrame(look);
  requestAnimationFrame(look);
})`;

/**
 * The median from navigation to the session's page. Each run opens a new viewer as soon as it has printed
 * its address, which it does before it reads the record.
 */
export async function measureViewer(): Promise<{ events: number; openMs: number }> {
  try {
    const home = newHome();
    const { events } = writeSession(home, ID, { tasks: 20, iterations: 100 });
    const browser = await launchBrowser();
    const times: number[] = [];
    for (let run = 0; run < RUNS; run++) {
      const page = await browser.newPage();
      await page.addInitScript(WHEN_DRAWN);
      const viewer = await startViewer(home, [ID, '--port', '0']);
      await page.goto(viewer.url);
      times.push(await page.evaluate<number>('window.drawn'));
      await page.close();
      viewer.child.kill();
    }
    return { events, openMs: median(times) };
  } finally {
    await cleanUp();
  }
}
