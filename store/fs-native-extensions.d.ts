declare module 'fs-native-extensions' {
  export function tryLock(fd: number, options?: { shared: boolean }): boolean;
  export function waitForLockSync(fd: number, options?: { shared: boolean }): void;
  export function unlock(fd: number): void;
}
