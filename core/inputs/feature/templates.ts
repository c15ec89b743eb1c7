export const OVERVIEW_FILE = 'overview.md';
export const FIRST_TASK_FILE = 'T-001-first-task.md';

export const OVERVIEW_TEMPLATE = `## Goal

<what a user can do once this feature is built, and why that matters>

## Context

<the files and conventions that every task needs to know about>

## Out of scope

<what must be left alone, however tempting>
`;

export const TASK_TEMPLATE = `---
id: T-001
title: <the commit's subject, in the imperative>
---

## Description

<what to build and where, with real paths and names>

## Acceptance criteria

- <a behaviour that can be checked from outside>
`;

const PLACEHOLDERS = `${OVERVIEW_TEMPLATE}${TASK_TEMPLATE}`.match(/<.+>/g) ?? [];

/** Returns a problem for each placeholder of the templates that is still in the text. */
export function unfilledPlaceholders(text: string): string[] {
  return PLACEHOLDERS.filter((placeholder) => text.includes(placeholder)).map(
    (placeholder) => `is still a template: fill in ${placeholder}.`,
  );
}

/** Returns true for an overview with no words but the template's own headings. */
export function isBlankOverview(text: string): boolean {
  const headings = OVERVIEW_TEMPLATE.split('\n').filter((line) => !line.startsWith('<'));
  return text.split('\n').every((line) => headings.includes(line.trim()));
}

/** Lays out both templates for someone who has no feature yet. */
export function templateLines(): string[] {
  const show = (name: string, template: string): string[] => [
    '',
    `${name}:`,
    ...template
      .trimEnd()
      .split('\n')
      .map((line) => `  ${line}`.trimEnd()),
  ];
  return [...show(OVERVIEW_FILE, OVERVIEW_TEMPLATE), ...show(FIRST_TASK_FILE, TASK_TEMPLATE)];
}
