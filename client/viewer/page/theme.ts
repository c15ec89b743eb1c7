// Light or dark: the system's choice, until the reader makes their own.
import { useEffect, useState } from 'preact/hooks';

type Theme = 'light' | 'dark';

const KEY = 'tilth-theme';
const CHANGED = 'themechange';
const root = document.documentElement;
const system = matchMedia('(prefers-color-scheme: dark)');

/** Storage is refused where a page is shown sandboxed, as an attachment often is. */
function stored(work: () => string | null | void): string | null {
  try {
    return work() ?? null;
  } catch {
    return null;
  }
}

function apply(chosen: string | null): void {
  root.dataset.theme = chosen ?? (system.matches ? 'dark' : 'light');
  dispatchEvent(new Event(CHANGED));
}

const applyStored = (): void => apply(stored(() => localStorage.getItem(KEY)));
applyStored();
system.addEventListener('change', applyStored);

export function toggleTheme(): void {
  const next: Theme = root.dataset.theme === 'dark' ? 'light' : 'dark';
  const isSystems = (next === 'dark') === system.matches;
  stored(() => (isSystems ? localStorage.removeItem(KEY) : localStorage.setItem(KEY, next)));
  apply(next);
}

/** No style sheet reaches what is drawn on a canvas, so that asks for its colours here. */
export function useTheme(): string | undefined {
  const [theme, setTheme] = useState(root.dataset.theme);
  useEffect(() => {
    const follow = (): void => setTheme(root.dataset.theme);
    addEventListener(CHANGED, follow);
    return () => removeEventListener(CHANGED, follow);
  }, []);
  return theme;
}
