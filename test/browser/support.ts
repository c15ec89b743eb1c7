import { chromium } from 'playwright-core';
import { onCleanUp } from '../support/scratch';

/** Debian's Chromium, or the one that `CHROMIUM` names. */
export async function launchBrowser() {
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium' });
  onCleanUp(() => browser.close());
  return browser;
}
