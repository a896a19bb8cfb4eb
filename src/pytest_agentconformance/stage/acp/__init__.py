"""The kit's side of the Agent Client Protocol: driving a bridge, and recording one for the fake ACP agent."""
