"""The occlusion test. Only ``gaze probe`` runs a network; the graph reads what that stored."""
