export { confirm, hold } from './booking';
export { emailItinerary } from './email';
export { authorize, capture } from './payment';
