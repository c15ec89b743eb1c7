// The name of each thing that the page can ask for: its path under `/api/`, and its key in an export.
export const address = {
  sessions: 'sessions',
  session: (id: string): string => `sessions/${id}`,
  output: (id: string, name: string): string => `sessions/${id}/outputs/${name}`,
  task: (id: string, task: string): string => `sessions/${id}/tasks/${task}`,
  steps: (id: string, task: string, page: number | string): string =>
    `${address.task(id, task)}/steps/${page}`,
  /** `review` is a submission's step, or `latest`. */
  diff: (id: string, task: string, review: string): string => `${address.task(id, task)}/diff/${review}`,
};

export const LATEST = 'latest';
