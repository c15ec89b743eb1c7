import { bashTool } from './bash';
import { FILE_TOOLS } from './file-tools';
import { reportBlockedTool } from './report-blocked';
import { submitCaseTool } from './submit-case';
import { specOf, type Tool } from './tool';

export const TOOLS: Tool[] = [bashTool, ...FILE_TOOLS, submitCaseTool, reportBlockedTool];

/** As a model is told of them. */
export const WORKER_TOOLS = TOOLS.map(specOf);
