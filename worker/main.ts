import { runSupervised } from './supervised';

runSupervised();
