"""MCAN (Yu, Yu, Cui, Tao and Tian, CVPR 2019): the network, its files and its training."""
