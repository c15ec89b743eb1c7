import path from 'node:path';

const NAMES = new Set(
  `.terraform.lock.hcl Cargo.lock Cartfile.resolved Chart.lock Gemfile.lock MODULE.bazel.lock Package.resolved
   Pipfile.lock Podfile.lock bun.lock cabal.project.freeze composer.lock conan.lock conda-lock.yml deno.lock
   flake.lock go.sum go.work.sum gradle.lockfile mix.lock npm-shrinkwrap.json package-lock.json
   packages.lock.json paket.lock pdm.lock pixi.lock pnpm-lock.yaml poetry.lock pubspec.lock pylock.toml
   renv.lock stack.yaml.lock uv.lock yarn.lock`.split(/\s+/),
);

/** Whether a package manager writes this file. By exact name, so that `x.lock` hides nothing from review. */
export function isLockFile(file: string): boolean {
  return NAMES.has(path.posix.basename(file));
}
