import fs from 'node:fs';
import path from 'node:path';
import { readText, writeJson } from '../../core/system/files';
import { packageFile, thisBuild } from '../../core/system/package';
import { scratchDir } from '../support/scratch';

/** The built workflows with one activity under another name, so that neither replays the other's history. */
export function otherWorkflowCode() {
  return readText(packageFile('dist/workflow-bundle.js')).replaceAll('beginTask', 'startTask');
}

/** Installs an older build that has those workflows, and gives its program. */
export function installOlderRelease() {
  const root = scratchDir();
  const file = (name) => path.join(root, name);
  for (const name of ['package.json', 'dist', 'core'])
    fs.cpSync(packageFile(name), file(name), { recursive: true });
  fs.symlinkSync(packageFile('node_modules'), file('node_modules'));

  fs.writeFileSync(file('dist/workflow-bundle.js'), otherWorkflowCode());
  const worker = file('dist/worker/main.js');
  fs.writeFileSync(worker, readText(worker).replace('beginTask:', 'startTask:'));
  writeJson(file('dist/build.json'), { ...thisBuild(), builtAt: 0, source: 'older', workflows: 'older' });
  return file('dist/client/main.js');
}
