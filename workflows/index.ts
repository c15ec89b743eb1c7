export { accept, done } from './landing';
export { session } from './session';
