-- GPU models by capability. Sources: NVIDIA's list of CUDA GPUs, the driver's list of supported
-- products, and the PCI ID Repository. Where those disagree, the chip decides.
--
-- A line is a series, then its models. Memory sizes, form factors and "Laptop GPU" are left out,
-- since they never change the capability. A name that was sold with two chips stands under both.
-- stylua: ignore
return {
  { "2.0", [[
    GeForce GTX: 465, 470, 480, 570, 580, 590
    Quadro: 4000, 5000, 6000
    Tesla: C2050, C2070, C2075, M2050, M2070, M2075, M2090
  ]] },
  { "2.1", [[
    GeForce: 710M, 810M, 820M
    GeForce GT: 430, 440, 520, 610, 620, 630, 640, 710, 730, 720M
    GeForce GTX: 460, 550 Ti, 560, 560 Ti
    Quadro: 600, 2000
  ]] },
  { "3.0", [[
    GeForce: 710A, 810M, 820M
    GeForce GT: 630, 640, 720, 730, 740, 640M, 645M, 650M, 730M, 740M, 745M, 750M, 755M
    GeForce GTX: 645, 650, 650 Ti, 650 Ti Boost, 660, 660 Ti, 670, 680, 690, 760, 760 Ti, 770
    GeForce GTX: 660M, 670MX, 675MX, 680M, 680MX, 760M, 765M, 770M, 775M, 780M, 860M, 870M, 880M
    GRID: K1, K2, K340, K520
    NVS: 510
    Quadro: 410, K420, K600, K2000, K2000D, K4000, K4200, K5000
    Quadro: K500M, K1000M, K1100M, K2000M, K2100M, K3000M, K3100M, K4000M, K4100M, K5000M, K5100M
    Tesla: K8, K10
  ]] },
  { "3.2", "Jetson: TK1\nTegra: K1" },
  { "3.5", [[
    GeForce: 710M, 825M, 910M, 920M
    GeForce GT: 630, 635, 640, 710, 720, 730, 720M, 730M, 735M, 740M
    GeForce GTX: 780, 780 Ti, TITAN, TITAN Black, TITAN Z
    Quadro: K510M, K610M, K5200, K6000
    Tesla: K20, K20c, K20m, K20s, K20X, K20Xm, K40, K40c, K40d, K40m, K40s, K40st, K40t
  ]] },
  { "3.7", "Tesla: K80" },
  { "5.0", [[
    GeForce: 830A, 830M, 840A, 840M, 845M, 920MX, 930A, 930M, 930MX, 940A, 940M, 940MX, 945A, 945M
    GeForce: MX110, MX130
    GeForce GTX: 745, 750, 750 Ti, 850A, 850M, 860M, 950A, 950M, 960A, 960M
    NVS: 810
    Quadro: K620, K620M, K1200, K2200, K2200M, M500M, M520, M600M, M620, M1000M, M1200, M2000M
    Tesla: M10
  ]] },
  { "5.2", [[
    GeForce GTX: 750, 950, 960, 970, 980, 980 Ti, 965M, 970M, 980M, TITAN X
    Quadro: M2000, M2200, M3000M, M4000, M4000M, M5000, M5000M, M5500, M5500M, M6000
    Tesla: M4, M6, M40, M60
  ]] },
  { "5.3", "Jetson: Nano, TX1\nTegra: X1" },
  { "6.0", "Quadro: GP100\nTesla: P100" },
  { "6.1", [[
    GeForce: MX150, MX230, MX250, MX330, MX350
    GeForce GT: 1010, 1030
    GeForce GTX: 1050, 1050 Ti, 1060, 1070, 1070 Ti, 1080, 1080 Ti
    Quadro: P400, P500, P520, P600, P620, P1000, P2000, P2200, P3000, P3200, P4000, P4200, P5000, P5200, P6000
    Tesla: P4, P6, P40
    : TITAN X (Pascal), TITAN Xp, P102-100, P104-100, P104-101, P106-090, P106-100
  ]] },
  { "6.2", "Jetson: TX2, TX2 NX, TX2i\nTegra: X2" },
  { "7.0", "Quadro: GV100\nTesla: V100, V100S, PG500-216, PG503-216\n: TITAN V" },
  { "7.2", "Jetson: Xavier, AGX Xavier, Xavier NX" },
  { "7.5", [[
    CMP: 30HX, 40HX, 50HX
    GeForce: MX450, MX550
    GeForce GTX: 1630, 1650, 1650 SUPER, 1650 Ti, 1660, 1660 SUPER, 1660 Ti
    GeForce RTX: 2060, 2060 SUPER, 2070, 2070 SUPER, 2080, 2080 SUPER, 2080 Ti
    Quadro: T1000, T2000
    Quadro RTX: 3000, 4000, 5000, 6000, 8000
    Tesla: T4, T4G
    : T400, T400E, T500, T550, T600, T1200, TITAN RTX
  ]] },
  { "8.0", "CMP: 170HX\n: A30, A30X, A100, A100X, A800, AX800, PG506-232, PG509-210" },
  { "8.6", [[
    CMP: 70HX, 90HX
    GeForce: MX570, MX570 A
    GeForce RTX: 2050, 3050, 3050 Ti, 3060, 3060 Ti, 3070, 3070 Ti, 3080, 3080 Ti, 3090, 3090 Ti
    RTX: A400, A500, A1000, A2000, A3000, A4000, A4000H, A4500, A5000, A5500, A6000
    : A2, A10, A10G, A10M, A16, A40
  ]] },
  { "8.7", "Jetson: Orin, AGX Orin, Orin NX, Orin Nano, Orin Nano Super" },
  { "8.9", [[
    GeForce RTX: 3050 A, 4050, 4060, 4060 Ti, 4070, 4070 SUPER, 4070 Ti, 4070 Ti SUPER
    GeForce RTX: 4080, 4080 SUPER, 4090, 4090 D
    RTX: 500 Ada, 1000 Ada, 2000 Ada, 2000E Ada, 3000 Ada, 3500 Ada, 4000 Ada, 4500 Ada
    RTX: 5000 Ada, 5880 Ada, 6000 Ada
    : L2, L4, L20, L40, L40S
  ]] },
  { "9.0", ": GH200, H20, H20-3e, H100, H200, H800" },
  { "10.0", ": B100, B200, GB200" },
  { "10.3", ": B300, GB300" },
  { "10.7", ": Vera Rubin" },
  { "11.0", "Jetson: Thor, AGX Thor, T4000, T5000" },
  { "12.0", [[
    GeForce RTX: 5050, 5060, 5060 Ti, 5070, 5070 Ti, 5080, 5090, 5090 D
    RTX: 6000D
    RTX PRO: 500 Blackwell, 1000 Blackwell, 2000 Blackwell, 3000 Blackwell, 4000 Blackwell
    RTX PRO: 4500 Blackwell, 5000 Blackwell, 6000 Blackwell
  ]] },
  { "12.1", ": GB10, DGX Spark, RTX Spark N1X" },
}
