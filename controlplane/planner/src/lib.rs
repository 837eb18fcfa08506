//! The pure planner: what to do next, the forecast and the plan life cycle.
