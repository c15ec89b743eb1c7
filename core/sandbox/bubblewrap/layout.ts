// Everything that a command can see of the file system.
import fs from 'node:fs';
import type { CommandSpec, Confinement } from '../model';
import { holds, type Mount, mountOver, readOnly } from './bubblewrap';
import { gitMounts, linkedWorktrees, settingsCover } from './git-view';
import { ifPresent } from './present';
import { systemMounts, systemSecrets } from './system';
import { homeSettings, SYSTEM_SETTINGS_FILES } from './tool-settings';
import { toolchainPaths } from './toolchains';

export function layOut(spec: CommandSpec, confinement: Confinement, home: string): Mount[] {
  const { cacheDir, gitCommonDir } = confinement;
  const worktree = real(spec.cwd);
  const closed = existing([confinement.checkout, ...confinement.hidden]);
  const others = existing(linkedWorktrees(gitCommonDir)).filter((dir) => dir !== worktree);
  // A checkout may be the home itself, and its toolchains are not its working files.
  const closedToPrograms = [...closed, ...others].filter((dir) => !holds(dir, home));
  const isClosed = (file: string): boolean => closedToPrograms.some((dir) => holds(dir, file));

  const system = systemMounts();
  const toolchains = toolchainPaths(spec.env, home, (file) => system.some(({ at }) => holds(at, file)));
  const mounts: Mount[] = [
    ...system,
    { kind: 'write', at: '/tmp', from: spec.tempDir },
    { kind: 'link', at: '/var/tmp', to: '/tmp' },
    { kind: 'scratch', at: home },
    ...toolchains.filter((file) => !isClosed(real(file))).map(readOnly),
  ];
  const inScratch = ({ at }: Mount): boolean => mountOver(mounts, at)?.kind === 'scratch';
  mounts.push(...homeSettings(home, cacheDir).filter(inScratch));

  for (const file of [...closed, ...others, ...existing(systemSecrets())].sort()) {
    const over = mountOver(mounts, file);
    if (!over || over.kind === 'empty' || file === home) continue;
    // In a writable place the folder is absent anyway, but a write to it must fail and not just seem to work.
    if (others.includes(file) || fs.statSync(file).isDirectory()) {
      if (over.kind === 'read' || closed.includes(file)) mounts.push({ kind: 'empty', at: file });
    } else if (over.kind === 'read') mounts.push({ kind: 'shut', at: file });
  }

  const systemSettings = existing(SYSTEM_SETTINGS_FILES).filter(
    (at) => mountOver(mounts, at)?.kind === 'read',
  );
  return [
    ...mounts,
    ...systemSettings.flatMap((file) => settingsCover(file)),
    { kind: 'write', at: worktree, from: worktree },
    { kind: 'write', at: cacheDir, from: cacheDir },
    ...gitMounts(real(gitCommonDir), worktree),
  ];
}

function real(file: string): string {
  return fs.realpathSync.native(file);
}

function existing(files: string[]): string[] {
  return files.flatMap((file) => ifPresent(() => [real(file)]));
}
